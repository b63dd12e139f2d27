// What the tenant's Service shows of its mirror's status.
import type { Service } from "@nodeyard/types";
import { buildWarning, type LoadBalancer, type LoadBalancerStatus } from "../balancers/load-balancer.ts";

/** `timeoutMs` is how long the host may take to assign an address before the tenant gets a warning. */
export function readMirrorStatus(
  mirror: Service,
  balancer: LoadBalancer,
  timeoutMs: number,
  now = Date.now(),
): LoadBalancerStatus {
  const given = mirror.status?.loadBalancer?.ingress ?? [];
  if (given.length === 0) {
    const afterMs = Date.parse(mirror.metadata.creationTimestamp ?? "") + timeoutMs - now;
    if (afterMs > 0) return { ingress: [], warnings: [], afterMs };
    if (mirror.spec?.allocateLoadBalancerNodePorts === false) {
      const message =
        "The host gives it no address. With source ranges it has no node ports there, and the host's load balancer may need those. The host's operator can close them in a firewall, and set loadBalancer.nodePortsFirewalled.";
      return { ingress: [], warnings: [buildWarning("SourceRangesNotEnforced", message)] };
    }
    const message = mirror.spec?.loadBalancerIP
      ? "The host does not give it its loadBalancerIP. The address may be in use, or the host may have no load balancer."
      : "The host gives it no address, and may have no load balancer either. Its operator can install one, or use cloud-controller's nginx back end.";
    return { ingress: [], warnings: [buildWarning("HostHasNoLoadBalancer", message)] };
  }

  // The error's own text is the host's, and stays there.
  const failed = new Set(
    given.flatMap(({ ports = [] }) =>
      ports.flatMap(({ protocol, port, error }) => (error ? `${protocol}/${port}` : [])),
    ),
  );
  const warnings = [...failed].map((socket) =>
    buildWarning(
      "PortUnavailable",
      `Port ${socket} is refused by the host's load balancer. Use another, or ask the host's operator.`,
    ),
  );
  const asked = mirror.spec?.loadBalancerIP;
  if (asked && !given.some(({ ip }) => ip === asked)) {
    const message =
      "The host's load balancer offers another address than its loadBalancerIP, so it gets none. Remove that, or ask the host's operator.";
    warnings.push(buildWarning("AddressNotAllowed", message));
  }
  const served = given.filter(
    ({ ip, ports }) => balancer.hasAllPorts && (!asked || ip === asked) && !ports?.some(({ error }) => error),
  );
  // Packets reach the tenant addressed to a node port.
  return { ingress: served.map(({ ip, hostname }) => ({ ip, hostname, ipMode: ip && "Proxy" })), warnings };
}
