// Which proxies' addresses a Service gets.
import { buildWarning, type LoadBalancerStatus } from "../balancers/load-balancer.ts";
import { formatSocket, isPlannedOn, type Listener } from "./plan.ts";
import type { PortAllocation } from "./port-allocation.ts";
import type { ProxyReport } from "./proxies.ts";

export interface Proxy extends ProxyReport {
  node: string;
  address: string;
}

/** A proxy's address is listed only while it can serve every port, and reports that it listens. */
export function buildNginxStatus(allocation: PortAllocation, alive: Proxy[], ingressIps: string[]): LoadBalancerStatus {
  const { listeners, isComplete } = allocation;
  const only = listeners[0]?.only;
  const proxies = alive.filter(({ node }) => only?.includes(node) ?? true);
  const warnings = [...allocation.warnings];
  for (const socket of listeners.map(formatSocket)) {
    const node = proxies.find(({ busy }) => busy.has(socket))?.node;
    const message = `Port ${socket} is held by a process on ${node}, so it is not served there. Use another, or stop that.`;
    if (node) warnings.push(buildWarning("PortUnavailable", message));
  }
  if (proxies.length === 0) {
    const message = `No proxy runs on a node that has ${only ? "its loadBalancerIP" : "an address"}. See the proxies' DaemonSet, and loadBalancer.nginx.nodeSelector.`;
    warnings.push(buildWarning("UnAvailableLoadBalancer", message));
  }
  const capable = isComplete ? proxies.filter((proxy) => listeners.every((each) => canServe(proxy, each))) : [];
  const listening = capable.filter(({ address, serving }) => {
    const served = listeners.filter((listener) => serving.has(formatSocket(listener)));
    // A port that is being added does not take the address away from the others.
    return served.length >= (ingressIps.includes(address) ? 1 : listeners.length);
  });
  // With VIP, kube-proxy would catch the node's own address, and source ranges and the PROXY protocol would be bypassed.
  const ingress = [...new Set(listening.map(({ address }) => address))].sort().map((ip) => ({ ip, ipMode: "Proxy" }));
  // While ports are replaced the status stays, unless it names a proxy that will not serve them.
  const isWaiting =
    ingress.length === 0 &&
    capable.length > 0 &&
    ingressIps.every((ip) => capable.some(({ address }) => address === ip));
  return { ingress, warnings, isWaiting };
}

function canServe({ node, busy }: Proxy, listener: Listener): boolean {
  return isPlannedOn(listener, node) && !busy.has(formatSocket(listener));
}
