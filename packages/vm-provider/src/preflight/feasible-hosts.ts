// Filters the hosts as the scheduler does. If none is left, the first filter that left none gives the reason.
import { isIgnored } from "@nodeyard/auto-nodes/node-types";
import { formatSelector, matchesSelector } from "@nodeyard/types";
import type { CheckContext } from "./check-context.ts";
import { getHostSelectors, type Host, type SchedulingConstraints, selectHosts } from "./hosts.ts";

/** Undefined if no host is left, and the type ignores the reason. */
export function findFeasibleHosts(
  context: CheckContext,
  hosts: Host[],
  hasDevices?: (host: Host) => boolean,
): Host[] | undefined {
  const { instance, vmTemplate, hostFilters } = context;
  let feasible = selectHosts(hosts, instance);
  if (feasible.length === 0) {
    context.fail("NoHostMatches", explainMismatch(hosts, instance, hasDevices));
    return isIgnored(vmTemplate, "NoHostMatches") ? undefined : [];
  }
  // Otherwise the message would name a healthy host, for lacking a GPU that nobody thought it had.
  if (hasDevices && feasible.some(hasDevices)) feasible = feasible.filter(hasDevices);

  for (const hostFilter of hostFilters) {
    const passed = feasible.filter((host) => hostFilter.findProblem(host) === undefined);
    if (passed.length > 0) {
      feasible = passed;
      continue;
    }
    const host = findFirstByName(feasible);
    const more = feasible.length > 1 ? ` The same check fails on ${feasible.length - 1} more.` : "";
    context.fail(hostFilter.reason, `Host ${host?.name} matches, but ${host && hostFilter.findProblem(host)}${more}`);
    return isIgnored(vmTemplate, hostFilter.reason) ? undefined : [];
  }
  return feasible;
}

/** By name, so that the message does not change with the order of a cache. */
function findFirstByName(hosts: Host[]): Host | undefined {
  return hosts.reduce<Host | undefined>((first, host) => (first && first.name < host.name ? first : host), undefined);
}

function explainMismatch(
  hosts: Host[],
  constraints: SchedulingConstraints,
  hasDevices?: (host: Host) => boolean,
): string {
  if (hosts.length === 0) return "The cluster has no hosts. Add one, or fix clusterRef.";
  const { labels: selector = [], fields = [] } = getHostSelectors(constraints)[0] ?? {};
  const wanted = `No host matches ${formatSelector([...selector, ...fields])}.`;
  const listUnmet = (host: Host): typeof selector => selector.filter((each) => !matchesSelector([each], host.labels));
  const normalizeKey = (key: string): string =>
    key
      .replace(/.*\//, "")
      .toLowerCase()
      .replace(/[^a-z0-9]/g, "");
  const listSimilarLabels = (host: Host): string[] => {
    const keys = listUnmet(host).map(({ key }) => normalizeKey(key));
    return Object.entries(host.labels).flatMap(([key, value]) =>
      keys.includes(normalizeKey(key)) ? `${key}=${value}` : [],
    );
  };

  const withDevices = findFirstByName(hosts.filter((host) => hasDevices?.(host)));
  const closest = withDevices ?? findFirstByName(hosts.filter((host) => listSimilarLabels(host).length > 0));
  if (!closest) {
    const names = hosts.map(({ name }) => name).sort();
    return `${wanted} Label one of ${names.slice(0, 5).join(", ")}${names.length > 5 ? " or another host" : ""}, or fix hostSelector.`;
  }
  const has = [...(withDevices ? ["the device"] : []), ...listSimilarLabels(closest)].join(" and ");
  return `${wanted} Host ${closest.name} has ${has}. Label it ${formatSelector(listUnmet(closest))}, or fix hostSelector.`;
}
