import { type CapacityCheck, LedgerError, readReservations, sumUsage } from "@nodeyard/kube";
import { allowsNamespace, fits, type MachineClaim, type NodeProvider } from "@nodeyard/types";
import { type Admitted, type Location, type Machine, type Offer, PermanentFailure, type Refusal } from "../back-end.ts";
import { atCapacity } from "../catalogue.ts";
import { accountOf, type Builder, type Context } from "../context.ts";
import { finalizerOf } from "./destroy.ts";
import { saveRecord } from "./record.ts";
import { report } from "./report.ts";
import { admittedIn, getCachedLedger, reserve } from "./reservation.ts";

type Listing = Pick<Offer, "name" | "maxCapacity" | "available" | "reason" | "message">;

/** Says yes or no, for good. Yes comes with reserved room, a finalizer and a location, all before anything is built. */
export async function admit(
  context: Context,
  unguarded: MachineClaim,
  provider: NodeProvider,
  builder: Builder,
): Promise<MachineClaim> {
  const placed = await findPlace(unguarded, provider, builder).catch(toRefusal);
  if (!("location" in placed)) return refuse(context, unguarded, placed);
  const { offer, location } = placed;
  const record = { id: unguarded.metadata.uid ?? "", kind: builder.kind, location };
  const claim = await saveRecord(context.host, unguarded, finalizerOf(builder), record);
  const refusal = await takeRoom(context, { claim, location, provider }, offer, builder).catch(toRefusal);
  if (refusal) return refuse(context, claim, refusal);
  const verdict = { reason: "Admitted", message: "The machine is being built." };
  const conditions = [{ type: "Admitted", status: "True" as const, reason: "Admitted" }];
  return report(context, claim, { ...verdict, phase: "Pending", conditions }, { location });
}

export function refuse(context: Context, claim: MachineClaim, refusal: Refusal): Promise<MachineClaim> {
  const { reason, message, inCatalogue } = refusal;
  const conditions = [{ type: "Admitted", status: "False" as const, reason, message }];
  return report(context, claim, { reason, message, phase: "Failed", conditions }, { inCatalogue });
}

function toRefusal(error: unknown): Refusal {
  if (error instanceof PermanentFailure || error instanceof LedgerError) return error;
  throw error;
}

async function findPlace(
  claim: MachineClaim,
  provider: NodeProvider,
  builder: Builder,
): Promise<{ offer: Listing; location: Location } | Refusal> {
  const { kind, backEnd } = builder;
  const { namespace = "" } = claim.metadata;
  const { providerRef, typeRef } = claim.spec;
  if (!allowsNamespace(provider, namespace)) {
    const message = `NodeProvider ${providerRef} takes no claims from ${namespace}. Add it to spec.allowedNamespaces.`;
    return { reason: "NamespaceNotAllowed", message };
  }
  // A back end that checks for room judges this very claim, so its whole catalogue need not be worked out.
  const offers: Listing[] = backEnd.roomFor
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

async function takeRoom(
  context: Context,
  machine: Machine & { provider: NodeProvider },
  { name, maxCapacity }: Listing,
  { kind, backEnd }: Builder,
): Promise<Refusal | undefined> {
  const known = (): Admitted[] => admittedIn(context, readReservations(getCachedLedger(context)));
  const hasRoom = await backEnd.roomFor?.(machine.provider, machine, known());

  const account = accountOf(machine.claim.spec.providerRef, name);
  let refusal: Refusal | undefined;
  const judge: CapacityCheck = (others) => {
    const isAtCapacity =
      maxCapacity !== undefined && fits({ machines: maxCapacity }, sumUsage(others.values(), account));
    refusal = isAtCapacity
      ? { ...atCapacity(name, maxCapacity), inCatalogue: true }
      : hasRoom?.(admittedIn(context, others));
    return refusal?.reason;
  };
  const isLimited = hasRoom !== undefined || maxCapacity !== undefined;
  return (await reserve(context, machine, kind, isLimited ? judge : undefined)) ? refusal : undefined;
}
