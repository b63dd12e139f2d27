// Whether the host serves a Service: with all that it asks for, and within the tenant's limits.
import type { Config, HostConfig } from "@nodeyard/config/cloud-controller";
import type { EventDetails, Reservation } from "@nodeyard/kube";
import type { Node, Service } from "@nodeyard/types";
import { createCidrMatcher, isPublic } from "../addresses.ts";
import { addUsage, checkLimit, type Limit, measureUsage, NO_USAGE, type Usage } from "../balancers/limits.ts";
import { buildWarning, type LoadBalancer } from "../balancers/load-balancer.ts";

/** A setting of the Service that cannot take effect. */
export function checkSettings(
  balancer: LoadBalancer,
  nodes: Node[],
  config: Config["loadBalancer"],
): EventDetails | undefined {
  const { ports, requestedIp, isRestricted } = balancer;
  const closed = ports.find(({ nodePort }) => !nodePort);
  if (closed) {
    const message = `Port ${closed.port} has no node port to send traffic to. Set allocateLoadBalancerNodePorts to true.`;
    return buildWarning("SyncLoadBalancerFailed", message);
  }
  if (requestedIp && !createCidrMatcher(config.host.loadBalancerIpCidrs)(requestedIp)) {
    const message =
      "Its loadBalancerIP is not one that this cluster may ask for. Remove it, or ask the host's operator to add it to loadBalancerIpCidrs.";
    return buildWarning("AddressNotAllowed", message);
  }
  if (!isRestricted || config.nodePortsFirewalled) return undefined;
  // The host sends its traffic to the tenant's node ports, so those cannot be closed.
  const exposed = nodes.find(({ status }) => status?.addresses?.some(({ address }) => isPublic(address)));
  return (
    exposed &&
    buildWarning(
      "SourceRangesNotEnforced",
      `The node ${exposed.metadata.name} has a public address, where node ports answer clients outside its source ranges. Ask the host's operator to close them in a firewall, and to set loadBalancer.nodePortsFirewalled.`,
    )
  );
}

export function buildReservation(balancer: LoadBalancer): Reservation {
  return { account: "services", resources: { services: 1, ...measureUsage(balancer) }, note: balancer.key };
}

interface TenantUsage {
  /** The ledger's other entries. */
  reserved: Map<string, Reservation>;
  /** They count too, because a ledger can be deleted, or be older than they are. */
  mirrors: Service[];
}

/** `name` is that of the Service's mirror. */
export function checkTenantLimits(
  name: string,
  balancer: LoadBalancer,
  usage: TenantUsage,
  config: HostConfig,
): EventDetails | undefined {
  const { maxServices, maxPorts, maxPortsPerService, maxSourceRanges } = config;
  const usages = new Map(usage.mirrors.map((mirror) => [mirror.metadata.name, measureMirror(mirror)]));
  const held = usages.get(name);
  usages.delete(name);
  for (const [other, { resources }] of usage.reserved) {
    const larger = (key: keyof Usage): number => Math.max(Number(resources[key] ?? 0), usages.get(other)?.[key] ?? 0);
    usages.set(other, { ports: larger("ports"), sourceRanges: larger("sourceRanges") });
  }
  if (!held && usages.size >= maxServices) {
    const message = `This cluster may have ${maxServices} load balancers. Delete another, or ask the host's operator to raise maxServices.`;
    return buildWarning("LimitReached", message);
  }
  const perService: Limit = {
    scope: "A Service",
    max: { ports: maxPortsPerService, sourceRanges: maxSourceRanges },
    settings: { ports: "maxPortsPerService", sourceRanges: "maxSourceRanges" },
  };
  const perCluster: Limit = {
    scope: "This cluster's load balancers",
    max: { ports: maxPorts, sourceRanges: maxSourceRanges },
    settings: { ports: "maxPorts", sourceRanges: "maxSourceRanges" },
  };
  const [wanted, own] = [measureUsage(balancer), held ?? NO_USAGE];
  const others = [...usages.values()].reduce((sum, each) => addUsage(sum, each), NO_USAGE);
  return checkLimit(perService, wanted, own) ?? checkLimit(perCluster, wanted, own, others);
}

/** The Service with only the ports that its mirror has. */
export function keepMirroredPorts(balancer: LoadBalancer, mirror: Service | undefined): LoadBalancer {
  const mirrored = new Set(mirror?.spec?.ports?.map(({ protocol, port }) => `${protocol}/${port}`));
  const ports = balancer.ports.filter(({ protocol, port }) => mirrored.has(`${protocol}/${port}`));
  return { ...balancer, ports, hasAllPorts: false };
}

function measureMirror({ spec }: Service): Usage {
  return measureUsage({ ports: spec?.ports ?? [], sourceRanges: spec?.loadBalancerSourceRanges ?? [] });
}
