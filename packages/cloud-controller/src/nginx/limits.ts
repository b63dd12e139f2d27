// All Services share one ConfigMap of at most 1 MiB, and one NGINX that reloads them together. These limits keep both working.
import type { EventDetails } from "@nodeyard/kube";
import { warning } from "../balancers/balancer.ts";
import {
  addUsage,
  findExceeded,
  type Limit,
  measureUsage,
  NO_USAGE,
  type Usage,
  warnOfTargets,
} from "../balancers/limits.ts";
import type { Allotment } from "./allotment.ts";
import type { Listener, Plan } from "./plan.ts";

const PER_SERVICE: Limit = { scope: "A Service", max: { ports: 200, sourceRanges: 2000 } };
const PER_CLUSTER: Limit = { scope: "This cluster's load balancers", max: { ports: 2000, sourceRanges: 10_000 } };
/** Counted once for each port. The plan lists a Local Service's own with each port, and the shared ones once. */
const MAX_TARGETS = { perService: 2000, own: 10_000, shared: 50_000 };
const MAX_PLAN_BYTES = 1_000_000;

interface Request {
  uid: string;
  ports: unknown[];
  sourceRanges: string[];
}

export function findServiceLimit(request: Request, held: Usage): EventDetails | undefined {
  return findExceeded(PER_SERVICE, measureUsage(request), held);
}

/** What each Service uses, starting from the last plan. */
export class Budget {
  private readonly used = new Map<string, Usage>();
  private total = NO_USAGE;

  constructor(previous: Listener[]) {
    for (const { uid, sourceRanges } of previous)
      this.set(uid, addUsage(this.usedBy(uid), { ports: 1, sourceRanges: sourceRanges.length }));
  }

  usedBy(uid: string): Usage {
    return this.used.get(uid) ?? NO_USAGE;
  }

  /** Replaces what the Service uses, or returns the limit that prevents it. */
  reserve(request: Request): EventDetails | undefined {
    const [wanted, held] = [measureUsage(request), this.usedBy(request.uid)];
    const refusal =
      findServiceLimit(request, held) ?? findExceeded(PER_CLUSTER, wanted, held, addUsage(this.total, held, -1));
    if (!refusal) this.set(request.uid, wanted);
    return refusal;
  }

  private set(uid: string, usage: Usage): void {
    this.total = addUsage(addUsage(this.total, this.usedBy(uid), -1), usage);
    this.used.set(uid, usage);
  }
}

/**
 * Builds the plan, and adds to the allotments what it leaves out. Targets grow with the cluster and with a Service's pods, so
 * too many refuse nobody: the Services with the most use only some.
 */
export function fitPlan(
  allotments: Map<string, Allotment>,
  sharedTargets: string[],
  findOwnTargets: (key: string) => string[] | undefined,
): Plan {
  const entries = [...allotments]
    .filter(([, { listeners }]) => listeners.length > 0)
    .map(([key, allotment]) => {
      // NGINX keeps 160 hash points for each target of a sticky port, so those count against the lower limit.
      const own = findOwnTargets(key) ?? (allotment.listeners[0]?.isSticky ? sharedTargets : undefined);
      return { allotment, ports: allotment.listeners.length, own };
    });
  const countOwn = (max: number): number =>
    entries.reduce((sum, { ports, own = [] }) => sum + ports * Math.min(own.length, capFor(ports, max)), 0);
  let max = MAX_TARGETS.perService;
  while (max > 1 && countOwn(max) > MAX_TARGETS.own) max = Math.floor(max * 0.9);

  const parts = entries.map(({ allotment, ports, own }) => {
    const targets = own?.slice(0, capFor(ports, max));
    if (own && targets && targets.length < own.length) allotment.warnings.push(warnOfTargets(targets.length));
    const listeners = allotment.listeners.map((listener) => ({ ...listener, targets }));
    return { allotment, listeners, bytes: Buffer.byteLength(JSON.stringify(listeners)) };
  });
  const sharedPorts = entries.reduce((sum, { ports, own }) => sum + (own ? 0 : ports), 0);
  const targets = sharedTargets.slice(0, Math.min(MAX_TARGETS.perService, capFor(sharedPorts, MAX_TARGETS.shared)));

  // Only long lists of node names can get this far. The largest Services give way.
  let bytes = JSON.stringify(targets).length;
  const listeners = parts
    .sort((a, b) => a.bytes - b.bytes)
    .flatMap((part) => {
      bytes += part.bytes;
      if (bytes <= MAX_PLAN_BYTES) return part.listeners;
      const message = `The load balancers' plan may have ${MAX_PLAN_BYTES} bytes, and this Service is among the largest. Use fewer ports or source ranges.`;
      Object.assign(part.allotment, { listeners: [], isComplete: false, warnings: [warning("LimitReached", message)] });
      return [];
    });
  return { targets, listeners: listeners.sort((a, b) => a.port - b.port || a.protocol.localeCompare(b.protocol)) };
}

function capFor(ports: number, max: number): number {
  return Math.max(1, Math.floor(max / ports));
}
