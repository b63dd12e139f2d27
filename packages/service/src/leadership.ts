import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { type Client, type Fence, forwardAbort, LeaderElector, LeadershipLost, type Log, retry } from "@nodeyard/kube";
import { getErrorMessage, type ObjectRef } from "@nodeyard/types";

export interface Clusters {
  host: Client;
  tenant: Client;
}

/** One term as the leader. Its clients stop writing when it ends, and its signal aborts. */
export interface Term extends Clusters {
  signal: AbortSignal;
  remainingMs(): number;
}

export interface LeaderElectionOptions extends Clusters {
  /** Without one, the process leads at once and until it stops. */
  lease?: Required<ObjectRef>;
  log: Log;
  signal: AbortSignal;
}

/** Runs `work` once for each term. A lost Lease, as in an outage of the API server, is campaigned for again. */
export async function runLeaderElection(
  options: LeaderElectionOptions,
  work: (term: Term) => Promise<void>,
): Promise<void> {
  const { host, tenant, lease, log, signal } = options;
  if (!lease) return work({ host, tenant, signal, remainingMs: () => Infinity });

  const serveTerm = async (fence: Fence): Promise<void> => {
    const stop = new AbortController();
    const release = forwardAbort(stop, signal, fence.signal);
    const clusters = { host: host.withFence(fence), tenant: tenant.withFence(fence) };
    await work({ ...clusters, signal: stop.signal, remainingMs: () => fence.remainingMs() }).finally(release);
  };
  const elector = new LeaderElector(host, { lease, identity: `${hostname()}_${randomUUID()}`, log });
  await retry(() => elector.run(signal, serveTerm), {
    backoff: 0,
    shouldRetry: (error) => error instanceof LeadershipLost,
    onRetry: (error) => log.warn({ reason: getErrorMessage(error) }, "no longer leading"),
  });
}
