// Machines that a back end has built, and that neither a claim nor the ledger accounts for, as after a restore of etcd.
import { hasOwnRecord, isConditionTrue, type NodeProvider, toKey } from "@nodeyard/types";
import type { Known, Machine } from "./back-end.ts";
import { buildEntry, getCachedLedger } from "./claims/reservation.ts";
import { type Context, findBackEnd } from "./context.ts";

/** Adds them to the ledger, so that they count. The entries have no stamp, so garbage collection leaves them running. */
export async function recordUnknownMachines(context: Context, provider: NodeProvider): Promise<Machine[]> {
  const { claims, ledger, log } = context;
  const owner = findBackEnd(context, provider);
  if (!owner?.backEnd.list) return [];
  const known: Known = {
    hasMachine: (id) =>
      getCachedLedger(context)?.data?.[id]?.includes('"note":') ||
      claims.byIndex("machine", id).some((claim) => hasOwnRecord(claim) && isConditionTrue(claim, "Admitted")),
    hasClaim: (key) => claims.get(key)?.spec.providerRef === provider.metadata.name,
  };
  const record = async ({ claim, location }: Machine): Promise<Machine> => {
    const key = toKey(claim.metadata);
    const typeRef = claim.spec.typeRef || (claims.get(key)?.spec.typeRef ?? "");
    const machine = { claim: { ...claim, spec: { ...claim.spec, typeRef } }, location };
    await ledger.reserve(claim.metadata.uid ?? "", buildEntry(machine, owner.kind), {});
    log.warn({ claim: key, id: claim.metadata.uid }, "found a machine that the ledger lacked");
    return machine;
  };
  return Promise.all((await owner.backEnd.list(provider, known)).map(record));
}
