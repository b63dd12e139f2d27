import { type Client, Controller, type Informer, jitter, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { Leases, type Node } from "@nodeyard/types";
import { isOwned } from "../ownership.ts";
import type { TenantGuard } from "../tenant-guard/guard.ts";
import { buildNodeLease, computeIntervalMs, computeRoundMs, isNewlyOwned, MIN_INTERVAL_MS } from "./lease.ts";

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
 * Renews each node's Lease, so that a node controller in the tenant trusts its conditions without writes to the Node.
 * It continues while the host is unreachable, or the tenant would evict pods that are most likely still running.
 */
export async function runHeartbeats(
  { tenant, nodes, guard, expectedCount, log, metrics }: HeartbeatOptions,
  signal: AbortSignal,
): Promise<void> {
  const reconcile = async (name: string): Promise<ReconcileResult> => {
    const node = nodes.get(name);
    if (!node || !isOwned(node)) return undefined;
    const lease = buildNodeLease(node, new Date());
    // Scheduled before the write, so that a failure never delays the next heartbeat.
    controller.enqueue(name, jitter(computeIntervalMs(expectedCount())));
    if (await guard.canRenewLease(node)) await tenant.apply(Leases, lease, { timeoutMs: MIN_INTERVAL_MS });
    return undefined;
  };
  const controller: Controller = new Controller({ name: "heartbeats", log, metrics, workers: 8, reconcile });

  // A new Node's first heartbeat can wait until the other Nodes are created. That of an existing Node may be overdue.
  let isStarted = false;
  const unsubscribe = nodes.onChange(({ key, before, after }) => {
    if (isNewlyOwned(before, after))
      controller.enqueue(key, isStarted ? jitter(computeRoundMs(expectedCount())) : undefined);
  });
  isStarted = true;
  await controller.run(signal).finally(unsubscribe);
}
