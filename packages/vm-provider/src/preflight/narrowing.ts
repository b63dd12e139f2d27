// From all hosts down to those that a VM can run on. If none is left, the cause is that of the host which came closest.
import { formatSelector, matchesSelector } from "@nodeyard/types";
import { type Host, matching, selectorsOf, type Wishes } from "./hosts.ts";
import type { Inspection } from "./inspection.ts";

/** Undefined if the cause that leaves none is to be ignored. */
export function narrow(
  inspection: Inspection,
  hosts: Host[],
  hasDevices?: (host: Host) => boolean,
): Host[] | undefined {
  const { instance, rules } = inspection;
  let left = matching(hosts, instance);
  if (left.length === 0) {
    inspection.fail("NoHostMatches", explainMismatch(hosts, instance, hasDevices));
    return inspection.ignores("NoHostMatches") ? undefined : [];
  }
  // Otherwise the blame would go to a healthy host, for lacking a GPU that nobody thought it had.
  if (hasDevices && left.some(hasDevices)) left = left.filter(hasDevices);

  for (const rule of rules) {
    const passed = left.filter((host) => rule.faultOf(host) === undefined);
    if (passed.length > 0) {
      left = passed;
      continue;
    }
    const host = firstOf(left);
    const more = left.length > 1 ? ` The other ${left.length - 1} that come as close have a like fault.` : "";
    inspection.fail(rule.reason, `Host ${host?.name} matches, but ${host && rule.faultOf(host)}${more}`);
    return inspection.ignores(rule.reason) ? undefined : [];
  }
  return left;
}

/** By name, so that the message does not change with the order of a cache. */
function firstOf(hosts: Host[]): Host | undefined {
  return hosts.reduce<Host | undefined>((first, host) => (first && first.name < host.name ? first : host), undefined);
}

function explainMismatch(hosts: Host[], wishes: Wishes, hasDevices?: (host: Host) => boolean): string {
  if (hosts.length === 0) return "The cluster has no hosts. Add one, or mend clusterRef.";
  const { labels: selector = [], fields = [] } = selectorsOf(wishes)[0] ?? {};
  const wanted = `No host matches ${formatSelector([...selector, ...fields])}.`;
  const unmetBy = (host: Host): typeof selector => selector.filter((each) => !matchesSelector([each], host.labels));
  const simplified = (key: string): string =>
    key
      .replace(/.*\//, "")
      .toLowerCase()
      .replace(/[^a-z0-9]/g, "");
  const lookalikes = (host: Host): string[] => {
    const keys = unmetBy(host).map(({ key }) => simplified(key));
    return Object.entries(host.labels).flatMap(([key, value]) =>
      keys.includes(simplified(key)) ? `${key}=${value}` : [],
    );
  };

  const withDevices = firstOf(hosts.filter((host) => hasDevices?.(host)));
  const closest = withDevices ?? firstOf(hosts.filter((host) => lookalikes(host).length > 0));
  if (!closest) {
    const names = hosts.map(({ name }) => name).sort();
    return `${wanted} Label one of ${names.slice(0, 5).join(", ")}${names.length > 5 ? " or another host" : ""}, or mend hostSelector.`;
  }
  const has = [...(withDevices ? ["the device"] : []), ...lookalikes(closest)].join(" and ");
  return `${wanted} Host ${closest.name} has ${has}. Label it ${formatSelector(unmetBy(closest))}, or mend hostSelector.`;
}
