// A machine's entry in the ledger. It is made before the machine and removed after it, and says where the machine is.
import type { Judge, Objection, Reservation } from "@nodeyard/kube";
import { type BackEndKind, keyOf, type MachineClaim } from "@nodeyard/types";
import type { Admitted, Location, Machine } from "../back-end.ts";
import { accountOf, type Context } from "../context.ts";

export interface MachineNote extends Pick<MachineClaim["spec"], "tenant" | "pool"> {
  namespace?: string;
  name: string;
  kind: BackEndKind;
  location: Location;
}

/** Every machine is counted, so that a maxCapacity that is set later starts from the truth. */
export function reserve(
  { ledger }: Context,
  { claim, location }: Machine,
  kind: BackEndKind,
  judge?: Judge,
): Promise<Objection> {
  const { namespace, name, uid = "" } = claim.metadata;
  const { providerRef, typeRef, tenant, pool } = claim.spec;
  const note: MachineNote = { namespace, name, tenant, pool, kind, location };
  const reservation = { account: accountOf(providerRef, typeRef), resources: { machines: 1 }, note };
  return ledger.reserve(uid, reservation, judge ?? {});
}

/** As much of a machine as outlives its claim. */
export function machineOf(uid: string, { account }: Reservation, note: MachineNote): Machine {
  const { namespace, name, tenant, pool, location } = note;
  const [providerRef = "", typeRef = ""] = account.split("/");
  const spec = { providerRef, typeRef, tenant, pool, joinSecretRef: { name } };
  return { claim: { metadata: { namespace, name, uid }, spec }, location };
}

/** Whether the machine of this name was built for a claim with another UID, as after a restore from a backup. */
export function isTwin(
  { ledgers, ledger }: Context,
  { metadata: { namespace, name, uid = "" } }: MachineClaim,
): boolean {
  const entries = ledgers.get(keyOf(ledger.ref))?.data ?? {};
  if (Object.hasOwn(entries, uid)) return false;
  return Object.values(entries).some((entry) => {
    const note = entry.includes(name) ? (JSON.parse(entry) as Reservation<MachineNote>).note : undefined;
    return note?.name === name && note.namespace === namespace;
  });
}

export function admittedIn({ claims, providers }: Context, entries: Map<string, Reservation>): Admitted[] {
  return [...entries].flatMap(([uid, entry]) => {
    if (!entry.note) return [];
    const { claim, location } = machineOf(uid, entry, entry.note as MachineNote);
    return { claim: claims.lookUp("uid", uid)[0] ?? claim, location, provider: providers.get(claim.spec.providerRef) };
  });
}
