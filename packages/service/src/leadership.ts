import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { type Client, type Fence, forwardAbort, LeaderElector, LeadershipLost, type Log } from "@nodeyard/kube";
import type { ObjectRef } from "@nodeyard/types";

export interface Clusters {
  host: Client;
  tenant: Client;
}

/** One spell as the leader. Its clients stop writing when it ends, and its signal aborts. */
export interface Term extends Clusters {
  signal: AbortSignal;
  remainingMs(): number;
}

export interface LeaderElectionOptions extends Clusters {
  /** Without one, the process leads at once and for ever. */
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
  const election = new LeaderElector(host, { lease, identity: `${hostname()}_${randomUUID()}`, log });
  while (!signal.aborted) {
    try {
      return await election.run(signal, serveTerm);
    } catch (error) {
      if (!(error instanceof LeadershipLost)) throw error;
      log.warn({ reason: error.message }, "no longer leading");
    }
  }
}
