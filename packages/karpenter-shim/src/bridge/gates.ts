// Karpenter's feature gates hold for its whole process. All but ReservedCapacity are alpha, and off unless named.
import { GROUP, type NodeClaim, type NodePool } from "@nodeyard/types";
import type { Settings } from "../settings.ts";

export function findNeededGates(
  { pools, repair }: Pick<Settings, "pools" | "repair">,
  nodePools: NodePool[],
  nodeClaims: NodeClaim[],
): string[] {
  const configured = [...pools.values()];
  const ownNodeClaims = nodeClaims.filter(({ spec }) => spec.nodeClassRef.group === GROUP);
  // Also a removed pool's, and the tenant's own: without the gate Karpenter silently ignores a static NodePool.
  const staticPools = nodePools.filter(
    ({ spec }) => spec.replicas !== undefined && spec.template.spec.nodeClassRef.group === GROUP,
  );
  const deletesFirst = configured.some(({ deleteFirst }) => deleteFirst);
  const repairs = repair.enabled && (configured.length > 0 || ownNodeClaims.length > 0);
  const gates = {
    ReservedCapacity: true,
    StaticCapacity: staticPools.length > 0 || configured.some(({ quantity }) => quantity !== undefined),
    NodeRepair: repairs,
    TerminateFirstDrift: deletesFirst,
    TerminateFirstRepair: deletesFirst && repairs,
  };
  return Object.entries(gates).flatMap(([gate, isNeeded]) => (isNeeded ? gate : []));
}
