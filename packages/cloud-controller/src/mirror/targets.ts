// The addresses that the host sends a Service's traffic to.
import type { EventDetails } from "@nodeyard/kube";
import type { Node } from "@nodeyard/types";
import { createCidrMatcher } from "../addresses.ts";
import { buildTargetLimitWarning } from "../balancers/limits.ts";
import { buildWarning, type LoadBalancer } from "../balancers/load-balancer.ts";
import type { LocalTargets } from "../balancers/local-targets.ts";
import type { Route } from "../balancers/reachability.ts";
import { filterEligibleNodes, findNodeAddress } from "../balancers/targets.ts";
import { type Context, getClaimKey } from "../context.ts";

/** The most that one EndpointSlice holds. */
const MAX_TARGETS = 1000;

export function chooseTargets(
  context: Context,
  { key, isLocal }: LoadBalancer,
  local: LocalTargets,
): { route: Route; warnings: EventDetails[]; afterMs?: number } {
  const { nodes, slices, claims, config } = context;
  const { machineCidrs, trustNodes } = config.loadBalancer.host;
  const all = nodes.list().sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  const own = isLocal ? slices.byIndex("service", key) : undefined;
  const { nodes: chosen, afterMs } = own ? local.choose(all, own) : { nodes: filterEligibleNodes(all) };
  // A claim's addresses come from the host. A Node's come from the tenant, which is not trusted.
  const findAddress = (node: Node): string => {
    const { addresses } = claims?.get(getClaimKey(context, node) ?? "")?.status ?? {};
    const usesNodeAddress = !addresses?.length && trustNodes;
    return (
      findNodeAddress(usesNodeAddress ? node : { ...node, status: { addresses } }, "InternalIP", "ExternalIP") ?? ""
    );
  };
  const isMachine = createCidrMatcher(machineCidrs);
  const hasAddress = (node: Node): boolean => isMachine(findAddress(node));
  const targets = [...new Set(chosen.filter(hasAddress).map(findAddress))];

  const warnings = targets.length > MAX_TARGETS ? [buildTargetLimitWarning(MAX_TARGETS)] : [];
  const unreachable = chosen.find((node) => !hasAddress(node));
  if (unreachable) {
    const cause =
      findAddress(unreachable) || trustNodes
        ? "It has none in machineCidrs."
        : "No MachineClaim has one for it. The host's operator can set claimNamespace and have the provider report one, or set trustNodes if machineCidrs is this cluster's alone.";
    const message = `The node ${unreachable.metadata.name} has no address that the host may send traffic to. ${cause}`;
    warnings.push(buildWarning("AddressNotAllowed", message));
  }
  return { route: { targets: targets.slice(0, MAX_TARGETS), nodes: all, hasAddress, slices: own }, warnings, afterMs };
}
