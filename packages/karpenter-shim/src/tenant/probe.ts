import { type Client, DeadlineError, fetchClusterId, hasCode, type Informer, repeat } from "@nodeyard/kube";
import { formatTimestamp, getErrorMessage, type KubeObject } from "@nodeyard/types";
import { limitText } from "../limit-text.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";

const INTERVAL_MS = 5000;
const TIMEOUT_MS = 10_000;
/** An API server that restarts is back sooner. */
const GRACE_MS = 15_000;

export interface TenantOutage extends NotReadyReason {
  since: string;
}

export interface ProbeTarget {
  client: Client;
  caches: Pick<Informer<KubeObject>, "failure">[];
}

/** Asks the tenant at intervals, because watches that hang, and controllers with nothing to do, report no error. */
export class TenantProbe {
  /** What the controllers use while they run. Its credentials may be older than the kubeconfig's. */
  target?: ProbeTarget;
  private firstFailure?: { at: number; since: string };

  constructor(
    private readonly tenant: Client,
    private readonly onResult: (outage: TenantOutage | undefined) => void,
  ) {}

  run(signal: AbortSignal): Promise<void> {
    return repeat(signal, INTERVAL_MS, async () => {
      const start = { at: performance.now(), since: formatTimestamp(new Date()) };
      try {
        await this.check(signal);
        this.clear();
      } catch (error) {
        const { at, since } = (this.firstFailure ??= start);
        if (signal.aborted || performance.now() - at < GRACE_MS) return;
        this.onResult({ reason: "TenantUnreachable", message: describeProbeError(error), since });
      }
    });
  }

  /** For when the tenant has just answered. */
  clear(): void {
    this.firstFailure = undefined;
    this.onResult(undefined);
  }

  private async check(signal: AbortSignal): Promise<void> {
    const { client = this.tenant, caches = [] } = this.target ?? {};
    await fetchClusterId(client, { signal, timeoutMs: TIMEOUT_MS });
    const refusal = caches.map(({ failure }) => failure).find((failure) => hasCode(failure, 401, 403));
    if (refusal) throw refusal;
  }
}

export function describeProbeError(error: unknown): string {
  let state = "cannot be reached";
  if (hasCode(error, 401)) state = "refuses the shim's credentials";
  else if (hasCode(error, 403)) state = "denies the shim a permission";
  else if (error instanceof DeadlineError) state = "does not answer";
  return `The tenant's API server ${state}, so no node is added or removed (${limitText(getErrorMessage(error), 300)}).`;
}
