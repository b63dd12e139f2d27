// What both back ends count, so that no Service can use up what the others need.
import type { EventDetails } from "@nodeyard/kube";
import { buildWarning } from "./load-balancer.ts";

export interface Usage {
  ports: number;
  /** Counted once for each port, because each port gets a rule for each. */
  sourceRanges: number;
}

export const NO_USAGE: Usage = { ports: 0, sourceRanges: 0 };
const NOUNS: Record<keyof Usage, string> = {
  ports: "ports",
  sourceRanges: "source ranges, counted once for each port",
};

export function measureUsage({ ports, sourceRanges }: { ports: unknown[]; sourceRanges: unknown[] }): Usage {
  return { ports: ports.length, sourceRanges: ports.length * sourceRanges.length };
}

export function addUsage(a: Usage, b: Usage, factor = 1): Usage {
  return { ports: a.ports + factor * b.ports, sourceRanges: a.sourceRanges + factor * b.sourceRanges };
}

export interface Limit {
  scope: "A Service" | "This cluster's load balancers";
  max: Usage;
  /** The settings, where the operator can change them. */
  settings?: Record<keyof Usage, string>;
}

/** Only growth is refused, so a Service that is served keeps what it has, even if the limit is lowered. */
export function checkLimit(limit: Limit, wanted: Usage, held: Usage, others = NO_USAGE): EventDetails | undefined {
  const { scope, max, settings } = limit;
  const name = (["ports", "sourceRanges"] as const).find(
    (each) => wanted[each] > held[each] && wanted[each] + others[each] > max[each],
  );
  if (!name) return undefined;
  const raise = settings ? `, or ask the host's operator to raise ${settings[name]}` : "";
  return buildWarning(
    "LimitReached",
    `${scope} may have ${max[name]} ${NOUNS[name]}, and this one asks for ${wanted[name]}. Use fewer${raise}.`,
  );
}

export function buildTargetLimitWarning(max: number): EventDetails {
  return buildWarning(
    "LimitReached",
    `Its traffic goes to only ${max} of the nodes that could take it, which is its limit.`,
  );
}
