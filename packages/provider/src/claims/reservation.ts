// A machine's entry in the ledger. It is created before the machine and removed after it, and says where the machine is.
import type { CapacityCheck, ExceededLimit, Reservation } from "@nodeyard/kube";
import { type BackEndKind, type ConfigMap, type MachineClaim, toKey } from "@nodeyard/types";
import type { Admitted, Location, Machine } from "../back-end.ts";
import type { Context } from "../context.ts";
import { toMachine } from "./record.ts";

export interface MachineNote extends Pick<MachineClaim["spec"], "tenant" | "pool"> {
  namespace?: string;
  name: string;
  kind: BackEndKind;
  location: Location;
  /** The stamp of the ledger that held this entry while its claim existed. A restored ledger has another. */
  seenIn?: string;
}

/** Without a note it only counts: its claim was restored, and where the machine is has not been confirmed. */
export type Entry = Reservation<MachineNote>;

/** The ledger's account for the machines of one node type, across all tenants. */
export function formatAccount(providerName: string, typeName: string): string {
  return `${providerName}/${typeName}`;
}

export function getCachedLedger({ ledgers, ledger }: Context): ConfigMap | undefined {
  return ledgers.get(toKey(ledger.ref));
}

/** Tells this ConfigMap from one that was deleted or restored. */
function getStamp(ledger: ConfigMap | undefined): string | undefined {
  return ledger?.metadata.uid?.slice(0, 8);
}

export function readEntry(ledger: ConfigMap | undefined, id: string): Entry | undefined {
  const data = ledger?.data ?? {};
  return Object.hasOwn(data, id) ? (JSON.parse(data[id] ?? "") as Entry) : undefined;
}

/** Whether the machine's claim existed at the same time as this very ledger. Only then does its absence mean a deletion. */
export function isStamped(ledger: ConfigMap | undefined, id: string): boolean {
  return ledger?.data?.[id]?.endsWith(`"seenIn":"${getStamp(ledger)}"}}`) ?? false;
}

export function buildCountingEntry({ spec }: MachineClaim): Entry {
  return { account: formatAccount(spec.providerRef, spec.typeRef), resources: { machines: 1 } };
}

export function buildEntry({ claim, location }: Machine, kind: BackEndKind, seenIn?: string): Entry {
  const { namespace, name } = claim.metadata;
  const { tenant, pool } = claim.spec;
  return { ...buildCountingEntry(claim), note: { namespace, name, tenant, pool, kind, location, seenIn } };
}

/** Every machine is counted, so that a maxCapacity that is set later starts from the right count. */
export function reserve(
  context: Context,
  machine: Machine,
  kind: BackEndKind,
  check?: CapacityCheck,
): Promise<ExceededLimit> {
  const entry = buildEntry(machine, kind, getStamp(getCachedLedger(context)));
  return context.ledger.reserve(machine.claim.metadata.uid ?? "", entry, check ?? {});
}

/** What the ledger knows of a machine, which is all that is left once its claim is gone. */
export function toLedgerMachine(uid: string, { account }: Reservation, note: MachineNote): Machine {
  const { namespace, name, tenant, pool, location } = note;
  const [providerRef = "", typeRef = ""] = account.split("/");
  const spec = { providerRef, typeRef, tenant, pool, joinSecretRef: { name } };
  return { claim: { metadata: { namespace, name, uid }, spec }, location };
}

/** The ledger's machines that were built for a claim of this namespace and name. */
export function findMachinesByName(ledger: ConfigMap | undefined, { metadata }: MachineClaim): Machine[] {
  return Object.entries(ledger?.data ?? {}).flatMap(([id, text]) => {
    const entry = text.includes(metadata.name) ? (JSON.parse(text) as Entry) : undefined;
    return entry?.note && toKey(entry.note) === toKey(metadata) ? toLedgerMachine(id, entry, entry.note) : [];
  });
}

export function listAdmitted({ claims, providers }: Context, entries: Map<string, Reservation>): Admitted[] {
  return [...entries].flatMap(([id, entry]) => {
    const note = entry.note as MachineNote | undefined;
    const [claim] = claims.byIndex("machine", id);
    const machine = claim ? toMachine(claim, note?.location ?? {}) : note && toLedgerMachine(id, entry, note);
    return machine ? { ...machine, provider: providers.get(machine.claim.spec.providerRef) } : [];
  });
}
