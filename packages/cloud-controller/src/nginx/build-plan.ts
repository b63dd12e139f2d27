// Turns the port allocations into a plan that fits in one ConfigMap.
import { buildTargetLimitWarning } from "../balancers/limits.ts";
import { buildWarning } from "../balancers/load-balancer.ts";
import type { Plan } from "./plan.ts";
import type { PortAllocation } from "./port-allocation.ts";

/** Counted once for each port. The plan lists a Local Service's own with each port, and the shared ones once. */
const MAX_TARGETS = { perService: 2000, own: 10_000, shared: 50_000 };
const MAX_PLAN_BYTES = 1_000_000;

/**
 * Builds the plan, and adds a warning to each allocation that it cuts. Targets grow with the cluster and with a Service's pods, so
 * no Service is refused for having too many: those with the most use a subset.
 */
export function buildPlan(
  allocations: Map<string, PortAllocation>,
  sharedTargets: string[],
  findOwnTargets: (key: string) => string[] | undefined,
): Plan {
  const entries = [...allocations]
    .filter(([, { listeners }]) => listeners.length > 0)
    .map(([key, allocation]) => {
      // NGINX keeps 160 hash points for each target of a sticky port, so those count against the lower limit.
      const own = findOwnTargets(key) ?? (allocation.listeners[0]?.isSticky ? sharedTargets : undefined);
      return { allocation, ports: allocation.listeners.length, own };
    });
  const countOwn = (max: number): number =>
    entries.reduce((sum, { ports, own = [] }) => sum + ports * Math.min(own.length, getTargetsPerPort(ports, max)), 0);
  let max = MAX_TARGETS.perService;
  while (max > 1 && countOwn(max) > MAX_TARGETS.own) max = Math.floor(max * 0.9);

  const parts = entries.map(({ allocation, ports, own }) => {
    const targets = own?.slice(0, getTargetsPerPort(ports, max));
    if (own && targets && targets.length < own.length)
      allocation.warnings.push(buildTargetLimitWarning(targets.length));
    const listeners = allocation.listeners.map((listener) => ({ ...listener, targets }));
    return { allocation, listeners, bytes: Buffer.byteLength(JSON.stringify(listeners)) };
  });
  const sharedPorts = entries.reduce((sum, { ports, own }) => sum + (own ? 0 : ports), 0);
  const targets = sharedTargets.slice(
    0,
    Math.min(MAX_TARGETS.perService, getTargetsPerPort(sharedPorts, MAX_TARGETS.shared)),
  );

  // Only long lists of node names can get this far. The largest Services are left out.
  let bytes = JSON.stringify(targets).length;
  const listeners = parts
    .sort((a, b) => a.bytes - b.bytes)
    .flatMap((part) => {
      bytes += part.bytes;
      if (bytes <= MAX_PLAN_BYTES) return part.listeners;
      const message = `The load balancers' plan may have ${MAX_PLAN_BYTES} bytes, and this Service is among the largest. Use fewer ports or source ranges.`;
      Object.assign(part.allocation, {
        listeners: [],
        isComplete: false,
        warnings: [buildWarning("LimitReached", message)],
      });
      return [];
    });
  return { targets, listeners: listeners.sort((a, b) => a.port - b.port || a.protocol.localeCompare(b.protocol)) };
}

function getTargetsPerPort(ports: number, max: number): number {
  return Math.max(1, Math.floor(max / ports));
}
