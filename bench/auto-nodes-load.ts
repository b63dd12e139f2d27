// The ways in which a benchmark asks a tenant for machines.
import { BUSYBOX_IMAGE, type Cluster, until } from "@nodeyard/lab";
import { GROUP, isConditionTrue, NODE_POOL_LABEL, NodeClaims, NodePools, Pods } from "@nodeyard/types";
import { runInParallel } from "./measure.ts";

export async function waitForPool({ client }: Cluster, name: string): Promise<void> {
  await until("the NodePool", async () => isConditionTrue((await client.get(NodePools, { name })) ?? {}, "Ready"));
}

/** Each needs a small machine of its own. */
export function createPendingPods({ client }: Cluster, count: number): Promise<void> {
  const spec = { containers: [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu: "1500m" } } }] };
  return runInParallel(Array.from({ length: count }), (_, index) =>
    client.create(Pods, { metadata: { namespace: "default", name: `pod-${index}` }, spec }),
  );
}

/** Without a pod, so that Karpenter's batch window is not in the time. */
export function createNodeClaim({ client }: Cluster, pool: string, name: string): Promise<unknown> {
  const spec = { nodeClassRef: { group: GROUP, kind: "MachineClass", name: pool }, requirements: [] };
  return client.create(NodeClaims, { metadata: { name, labels: { [NODE_POOL_LABEL]: pool } }, spec });
}
