import { type Client, Controller, type Informer, jitter, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { buildOwnerReference, formatMicroTimestamp, Leases, type Node, Nodes } from "@nodeyard/types";
import { isOwned } from "./ownership.ts";
import type { TenantGuard } from "./tenant-guard/guard.ts";

/** A kubelet's pace, and the slowest that a node controller's 40 s or more of patience allow. */
const [MIN_INTERVAL_MS, MAX_INTERVAL_MS] = [10_000, 30_000];
/** Between those, some thirty renewals a second. */
const MS_PER_NODE = 30;

export interface HeartbeatOptions {
  tenant: Client;
  nodes: Informer<Node, "attribution">;
  guard: TenantGuard;
  /** How many nodes there will soon be, at most. */
  expectedCount: () => number;
  log: Log;
  metrics: Metrics;
}

/**
 * Renews each node's Lease, so that a node controller believes its conditions and no heartbeat is a write to the Node.
 * It goes on while the host is unreachable: silence would have the tenant evict pods that are most likely well.
 */
export async function runHeartbeats(
  { tenant, nodes, guard, expectedCount, log, metrics }: HeartbeatOptions,
  signal: AbortSignal,
): Promise<void> {
  const spreadMs = (): number => Math.min(MAX_INTERVAL_MS, expectedCount() * MS_PER_NODE);
  const reconcile = async (name: string): Promise<ReconcileResult> => {
    const node = nodes.get(name);
    if (!node || !isOwned(node)) return undefined;
    const metadata = { namespace: "kube-node-lease", name, ownerReferences: [buildOwnerReference(Nodes, node)] };
    const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime: formatMicroTimestamp(new Date()) };
    // Set before the write, so that failures never slow the pace.
    controller.enqueue(name, jitter(Math.max(MIN_INTERVAL_MS, spreadMs())));
    if (await guard.canRenewLease(node)) await tenant.apply(Leases, { metadata, spec }, { timeoutMs: MIN_INTERVAL_MS });
    return undefined;
  };
  const controller: Controller = new Controller({ name: "heartbeats", log, metrics, workers: 8, reconcile });

  // A new node is fresh enough to wait behind the others that are still to be made. One from before is not.
  let isNew = false;
  const unsubscribe = nodes.onChange(({ key, before, after }) => {
    const isSame = before && after && isOwned(before) && before.metadata.uid === after.metadata.uid;
    if (after && isOwned(after) && !isSame) controller.enqueue(key, isNew ? jitter(spreadMs()) : undefined);
  });
  isNew = true;
  await controller.run(signal).finally(unsubscribe);
}
