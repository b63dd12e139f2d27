import { type CapacityCheck, LedgerError, readReservations, sumUsage } from "@nodeyard/kube";
import { allowsNamespace, fits, type MachineClaim, type NodeProvider } from "@nodeyard/types";
import { type Admitted, type Location, type Machine, type Offer, PermanentFailure, type Refusal } from "../back-end.ts";
import { type Context, formatAccount, type NamedBackEnd } from "../context.ts";
import { buildMaxCapacityRefusal } from "../node-types/controller.ts";
import { getFinalizerName } from "./destroy.ts";
import { saveRecord } from "./record.ts";
import { getCachedLedger, listAdmitted, reserve } from "./reservation.ts";
import { updateStatus } from "./status.ts";

type TypeLimits = Pick<Offer, "name" | "maxCapacity" | "available" | "reason" | "message">;

/** Says yes or no, for good. Yes comes with reserved room, a finalizer and a location, all before anything is built. */
export async function admit(
  context: Context,
  unadmitted: MachineClaim,
  provider: NodeProvider,
  owner: NamedBackEnd,
): Promise<MachineClaim> {
  const placed = await findLocation(unadmitted, provider, owner).catch(toRefusal);
  if (!("location" in placed)) return refuse(context, unadmitted, placed);
  const { offer, location } = placed;
  const record = { id: unadmitted.metadata.uid ?? "", kind: owner.kind, location };
  const claim = await saveRecord(context.host, unadmitted, getFinalizerName(owner), record);
  const refusal = await reserveCapacity(context, { claim, location, provider }, offer, owner).catch(toRefusal);
  if (refusal) return refuse(context, claim, refusal);
  const summary = { reason: "Admitted", message: "The machine is being built." };
  const conditions = [{ type: "Admitted", status: "True" as const, reason: "Admitted" }];
  return updateStatus(context, claim, { ...summary, phase: "Pending", conditions }, { location });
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
  owner: NamedBackEnd,
): Promise<{ offer: TypeLimits; location: Location } | Refusal> {
  const { kind, backEnd } = owner;
  const { namespace = "" } = claim.metadata;
  const { providerRef, typeRef } = claim.spec;
  if (!allowsNamespace(provider, namespace)) {
    const message = `NodeProvider ${providerRef} takes no claims from ${namespace}. Add it to spec.allowedNamespaces.`;
    return { reason: "NamespaceNotAllowed", message };
  }
  // A back end that checks for room judges this very claim, so its whole catalogue need not be worked out.
  const offers: TypeLimits[] = backEnd.roomFor
    ? (provider.spec[kind]?.nodeTypes ?? [])
    : await backEnd.offers(provider, []);
  const offer = offers.find(({ name }) => name === typeRef);
  if (!offer) {
    const names = offers.map(({ name }) => name).join(", ");
    return { reason: "UnknownType", message: `NodeProvider ${providerRef} has no type ${typeRef}. It has ${names}.` };
  }
  if (offer.available === 0) {
    return { reason: offer.reason ?? "NoCapacity", message: offer.message ?? "", inCatalogue: true };
  }
  return { offer, location: await backEnd.place(provider, claim) };
}

async function reserveCapacity(
  context: Context,
  machine: Machine & { provider: NodeProvider },
  { name, maxCapacity }: TypeLimits,
  { kind, backEnd }: NamedBackEnd,
): Promise<Refusal | undefined> {
  const getAdmitted = (): Admitted[] => listAdmitted(context, readReservations(getCachedLedger(context)));
  const checkCapacity = await backEnd.roomFor?.(machine.provider, machine, getAdmitted());

  const account = formatAccount(machine.claim.spec.providerRef, name);
  let refusal: Refusal | undefined;
  const check: CapacityCheck = (others) => {
    const isAtCapacity =
      maxCapacity !== undefined && fits({ machines: maxCapacity }, sumUsage(others.values(), account));
    refusal = isAtCapacity
      ? { ...buildMaxCapacityRefusal(name, maxCapacity), inCatalogue: true }
      : checkCapacity?.(listAdmitted(context, others));
    return refusal?.reason;
  };
  const isLimited = checkCapacity !== undefined || maxCapacity !== undefined;
  return (await reserve(context, machine, kind, isLimited ? check : undefined)) ? refusal : undefined;
}
