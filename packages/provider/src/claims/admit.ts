import { type CapacityCheck, LedgerError, readReservations } from "@nodeyard/kube";
import { listDeclaredTypes, type MachineClaim, type NodeProvider } from "@nodeyard/types";
import { type Admitted, type Location, type Machine, PermanentFailure, type Refusal } from "../back-end.ts";
import type { Context, NamedBackEnd } from "../context.ts";
import { checkMaxCapacity, checkNamespace, selectNodeType, type TypeLimits } from "./admission-rules.ts";
import { getFinalizerName } from "./finalizer.ts";
import { findPrice } from "./price.ts";
import { saveRecord } from "./record.ts";
import { getCachedLedger, listAdmitted, reserve } from "./reservation.ts";
import { updateStatus } from "./status.ts";

/** The decision is final. An admitted claim has reserved capacity, a finalizer, a location and a price before anything is built. */
export async function admit(
  context: Context,
  unadmitted: MachineClaim,
  provider: NodeProvider,
  owner: NamedBackEnd,
): Promise<MachineClaim> {
  const placed = await findLocation(unadmitted, provider, owner).catch(toRefusal);
  if (!("location" in placed)) return refuse(context, unadmitted, placed);
  const { type, location } = placed;
  const cost = await findPrice(provider, type.name, owner);
  const record = { id: unadmitted.metadata.uid ?? "", kind: owner.kind, location, cost };
  const claim = await saveRecord(context.host, unadmitted, getFinalizerName(owner), record);
  const refusal = await reserveCapacity(context, { claim, location, provider }, type, owner).catch(toRefusal);
  if (refusal) return refuse(context, claim, refusal);
  const summary = { reason: "Admitted", message: "The machine is being built." };
  const conditions = [{ type: "Admitted", status: "True" as const, reason: "Admitted" }];
  return updateStatus(context, claim, { ...summary, phase: "Pending", conditions }, { location, cost });
}

export function refuse(context: Context, claim: MachineClaim, refusal: Refusal): Promise<MachineClaim> {
  const { reason, message, inCatalogue } = refusal;
  const conditions = [{ type: "Admitted", status: "False" as const, reason, message }];
  return updateStatus(context, claim, { reason, message, phase: "Failed", conditions }, { inCatalogue });
}

function toRefusal(error: unknown): Refusal {
  if (error instanceof PermanentFailure || error instanceof LedgerError) return error;
  throw error;
}

async function findLocation(
  claim: MachineClaim,
  provider: NodeProvider,
  { kind, backEnd }: NamedBackEnd,
): Promise<{ type: TypeLimits; location: Location } | Refusal> {
  const refusal = checkNamespace(claim, provider);
  if (refusal) return refusal;
  // `roomFor` checks this very claim, so the offers for all types need not be computed.
  const types = backEnd.roomFor ? listDeclaredTypes(provider, kind) : await backEnd.offers(provider, []);
  const selected = selectNodeType(claim, types);
  return "type" in selected ? { ...selected, location: await backEnd.place(provider, claim) } : selected;
}

async function reserveCapacity(
  context: Context,
  machine: Machine & { provider: NodeProvider },
  type: TypeLimits,
  { kind, backEnd }: NamedBackEnd,
): Promise<Refusal | undefined> {
  const getAdmitted = (): Admitted[] => listAdmitted(context, readReservations(getCachedLedger(context)));
  const checkBackEnd = await backEnd.roomFor?.(machine.provider, machine, getAdmitted());

  let refusal: Refusal | undefined;
  const check: CapacityCheck = (others) => {
    refusal =
      checkMaxCapacity(machine.claim.spec.providerRef, type, others.values()) ??
      checkBackEnd?.(listAdmitted(context, others));
    return refusal?.reason;
  };
  const isLimited = checkBackEnd !== undefined || type.maxCapacity !== undefined;
  return (await reserve(context, machine, kind, isLimited ? check : undefined)) ? refusal : undefined;
}
