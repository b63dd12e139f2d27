// All Services share one ConfigMap of at most 1 MiB, and one NGINX that reloads them together. These limits keep both working.
import type { EventDetails } from "@nodeyard/kube";
import { addUsage, checkLimit, type Limit, measureUsage, NO_USAGE, type Usage } from "../balancers/limits.ts";
import type { Listener } from "./plan.ts";

const PER_SERVICE: Limit = { scope: "A Service", max: { ports: 200, sourceRanges: 2000 } };
const PER_CLUSTER: Limit = { scope: "This cluster's load balancers", max: { ports: 2000, sourceRanges: 10_000 } };

interface QuotaRequest {
  uid: string;
  ports: unknown[];
  sourceRanges: string[];
}

export function checkServiceLimit(request: QuotaRequest, held: Usage): EventDetails | undefined {
  return checkLimit(PER_SERVICE, measureUsage(request), held);
}

/** What each Service uses, starting from the last plan. */
export class Quota {
  private readonly used = new Map<string, Usage>();
  private total = NO_USAGE;

  constructor(previous: Listener[]) {
    for (const { uid, sourceRanges } of previous)
      this.set(uid, addUsage(this.getUsage(uid), { ports: 1, sourceRanges: sourceRanges.length }));
  }

  getUsage(uid: string): Usage {
    return this.used.get(uid) ?? NO_USAGE;
  }

  /** Replaces what the Service uses, or returns the limit that prevents it. */
  reserve(request: QuotaRequest): EventDetails | undefined {
    const [wanted, held] = [measureUsage(request), this.getUsage(request.uid)];
    const refusal =
      checkServiceLimit(request, held) ?? checkLimit(PER_CLUSTER, wanted, held, addUsage(this.total, held, -1));
    if (!refusal) this.set(request.uid, wanted);
    return refusal;
  }

  private set(uid: string, usage: Usage): void {
    this.total = addUsage(addUsage(this.total, this.getUsage(uid), -1), usage);
    this.used.set(uid, usage);
  }
}
