// A removed pool's NodePool stays, as a dynamic one with nothing to launch, and its nodes count as drifted. So Karpenter
// replaces them from the other pools, within the budgets and replacement first.
//
// Upstream: `NewCandidate` in controllers/disruption/types.go disrupts no node whose NodePool is gone or has no instance
//   types. `StaticDrift.ComputeCommands` in controllers/disruption/staticdrift.go replaces a static node only within its own
//   NodePool, and `NodePoolSpec` in apis/v1/nodepool.go forbids a change between static and dynamic.
// Test: e2e/auto-nodes/draining.test.ts, "a renamed pool's nodes go one by one, each after its replacement is Ready".
// Test: e2e/auto-nodes/draining.test.ts, "a static pool's node goes after its replacement is Ready".
import type { Budget } from "@nodeyard/config/karpenter-shim";
import type { Client } from "@nodeyard/kube";
import {
  CAPACITY_TYPE_LABEL,
  GROUP,
  MachineClasses,
  NODE_POOL_LABEL,
  NodeClaims,
  type NodePool,
  NodePools,
  NodeyardLabel,
  type Requirement,
} from "@nodeyard/types";
import type { InstanceType } from "../bridge/protocol.ts";

const REMOVED_ANNOTATION = `${GROUP}/removed`;

export function buildRemovedNodePool(name: string, budgets: Budget[]): NodePool {
  const nodeClassRef = { group: GROUP, kind: MachineClasses.kind, name };
  return {
    metadata: { name, labels: { [NodeyardLabel.pool]: name }, annotations: { [REMOVED_ANNOTATION]: "true" } },
    spec: {
      template: { spec: { nodeClassRef, requirements: [] } },
      disruption: { consolidateAfter: "Never", budgets },
    },
  };
}

/** These can never be launched, and name no zone to spread pods over. */
export function buildUnavailableTypes(names: string[]): InstanceType[] {
  const requirements: Requirement[] = [{ key: CAPACITY_TYPE_LABEL, operator: "In", values: ["on-demand"] }];
  const offerings = [{ requirements, price: 0, available: false }];
  return names.map((name) => ({ name, requirements: [], capacity: {}, overhead: {}, offerings }));
}

/** Whether a static pool is being removed or put back, so that its NodePool must be deleted and created again. */
export function needsRecreation(stored: NodePool, wanted: NodePool): boolean {
  const changesMode = (stored.spec.replicas === undefined) !== (wanted.spec.replicas === undefined);
  return changesMode && [stored, wanted].some(({ metadata }) => metadata.annotations?.[REMOVED_ANNOTATION]);
}

export async function deleteKeepingNodeClaims(tenant: Client, nodePool: NodePool): Promise<void> {
  const labelSelector = `${NODE_POOL_LABEL}=${nodePool.metadata.name}`;
  for (const { metadata } of await tenant.list(NodeClaims, { labelSelector })) {
    if (metadata.ownerReferences?.some(({ uid }) => uid === nodePool.metadata.uid))
      await tenant.patch(NodeClaims, metadata, { metadata: { ownerReferences: null } });
  }
  await tenant.delete(NodePools, nodePool.metadata);
}
