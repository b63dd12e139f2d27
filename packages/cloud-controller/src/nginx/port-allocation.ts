// Which Service gets which port on which proxy.
import { isIPv4 } from "node:net";
import type { EventDetails } from "@nodeyard/kube";
import { GROUP, type Labels, matchesSelector, type Node, NODE_POOL_LABEL, toSelector } from "@nodeyard/types";
import { buildWarning, type LoadBalancer, type Port } from "../balancers/load-balancer.ts";
import { findNodeAddress } from "../balancers/targets.ts";
import { formatSocket, isPlannedOn, type Listener } from "./plan.ts";
import { checkServiceLimit, Quota } from "./quota.ts";

const ADDRESS_ANNOTATION = `${GROUP}/load-balancer-address`;

/** No client has this address. */
const DENY_ALL = ["0.0.0.0/32"];

export interface AllocationInput {
  /** The nodes that are to run proxies, by name, with their public addresses. */
  nodes: Map<string, string | undefined>;
  reservedPorts: string[];
  /** By socket, then by node: the pod that has it as a hostPort. */
  hostPorts: Map<string, Map<string, string>>;
  /** The listeners of the last plan. */
  previous: Listener[];
}

export interface PortAllocation {
  listeners: Listener[];
  /** Whether some proxy node can have all of the Service's ports. */
  isComplete: boolean;
  warnings: EventDetails[];
}

/** A Service, and the nodes that have its loadBalancerIP if it names one. */
interface PortRequest {
  balancer: LoadBalancer;
  only?: string[];
}
/** By socket. Services with different loadBalancerIPs can share one. */
type Owners = Map<string, PortRequest[]>;

/** Karpenter's nodes come and go, and a Service's address would go with them. */
export function isProxyNode({ metadata: { labels = {} } }: Node, selector: Labels): boolean {
  return Object.keys(selector).length > 0
    ? matchesSelector(toSelector(selector), labels)
    : !Object.hasOwn(labels, NODE_POOL_LABEL);
}

export function getPublicAddress(node: Node): string | undefined {
  const given = node.metadata.annotations?.[ADDRESS_ANNOTATION];
  return given && isIPv4(given) ? given : findNodeAddress(node, "ExternalIP", "InternalIP");
}

/**
 * Returns the allocations by Service key. A Service that has a port keeps it. Free ones go to the oldest Service that can have all of its own, so that
 * a pending Service blocks no other.
 */
export function allocatePorts(balancers: LoadBalancer[], input: AllocationInput): Map<string, PortAllocation> {
  const requests = balancers
    .toSorted((a, b) => a.createdAt.localeCompare(b.createdAt) || (a.key < b.key ? -1 : 1))
    .map((balancer) => ({ balancer, only: findNodesByAddress(balancer.requestedIp, input) }));
  const owners: Owners = new Map();
  const previous = new Map(input.previous.map((listener) => [`${listener.uid} ${formatSocket(listener)}`, listener]));
  const uids = new Set(balancers.map(({ uid }) => uid));
  const quota = new Quota(input.previous.filter(({ uid }) => uids.has(uid)));
  // A Service that has changed its loadBalancerIP must not displace one that has stayed.
  for (const hasMoved of [false, true]) {
    for (const request of requests) {
      for (const port of request.balancer.ports) {
        const held = previous.get(`${request.balancer.uid} ${formatSocket(port)}`);
        if (held && hasMoved === (held.only?.join() !== request.only?.join())) assignPort(owners, port, request);
      }
    }
  }
  return new Map(
    requests.map((request) => [request.balancer.key, allocateServicePorts(request, owners, input, quota)]),
  );
}

function findNodesByAddress(wanted: string | undefined, { nodes }: AllocationInput): string[] | undefined {
  return wanted ? [...nodes].flatMap(([name, address]) => (address === wanted ? name : [])) : undefined;
}

function findOwner(owners: Owners, port: Port, { only }: PortRequest): PortRequest | undefined {
  return owners
    .get(formatSocket(port))
    ?.find((owner) => !only || !owner.only || owner.only.some((node) => only.includes(node)));
}

function assignPort(owners: Owners, port: Port, request: PortRequest): void {
  if (request.only?.length !== 0 && !findOwner(owners, port, request))
    owners.set(formatSocket(port), [...(owners.get(formatSocket(port)) ?? []), request]);
}

function allocateServicePorts(
  request: PortRequest,
  owners: Owners,
  input: AllocationInput,
  quota: Quota,
): PortAllocation {
  const { balancer, only } = request;
  if (only?.length === 0) return { listeners: [], isComplete: false, warnings: [buildAddressWarning(input)] };
  const { uid, sourceRanges, isSticky } = balancer;
  const isHeld = (port: Port): boolean => findOwner(owners, port, request) === request;
  const tooLarge = checkServiceLimit(balancer, quota.getUsage(uid));
  const ports = tooLarge ? balancer.ports.filter(isHeld) : balancer.ports;
  const nodes = only ?? [...input.nodes.keys()];
  const warnings: EventDetails[] = [];
  const reportConflict = (port: Port, holder: string): [] => {
    warnings.push(buildWarning("PortUnavailable", `Port ${formatSocket(port)} ${holder}`));
    return [];
  };
  const possible = ports.flatMap((port): Listener[] => {
    const owner = findOwner(owners, port, request) ?? request;
    if (input.reservedPorts.some((range) => isInRange(range, port.port)))
      return reportConflict(
        port,
        "is reserved for the nodes themselves. Use another, or change loadBalancer.nginx.reservedPorts.",
      );
    if (owner !== request) return reportConflict(port, `is held by the Service ${owner.balancer.key}. Use another.`);
    const pods = input.hostPorts.get(formatSocket(port));
    const except = nodes.filter((node) => pods?.has(node));
    const [node] = except;
    if (node)
      reportConflict(
        port,
        `is a hostPort of the pod ${pods?.get(node)} on ${node}, so it is not served there. Use another, or move that pod.`,
      );
    if (node && except.length === nodes.length) return [];
    const usesProxyProtocol = balancer.usesProxyProtocol && port.protocol === "TCP";
    return [{ uid, ...port, sourceRanges, isSticky, usesProxyProtocol, except, only }];
  });
  const hasNode = nodes.length === 0 || nodes.some((node) => possible.every((listener) => isPlannedOn(listener, node)));
  const isPossible = !tooLarge && balancer.hasAllPorts && possible.length === ports.length && hasNode;
  const refusal = tooLarge ?? (isPossible ? quota.reserve(balancer) : undefined);
  const isComplete = isPossible && !refusal;
  if (isComplete) for (const port of ports) assignPort(owners, port, request);
  // It keeps the ports that it has. With ranges that do not fit they are closed, since the old ranges may admit too many.
  const listeners = possible.filter(isHeld);
  const denyAllCause = isComplete ? undefined : quota.reserve({ uid, ports: listeners, sourceRanges });
  const limit = refusal ?? denyAllCause;
  return {
    listeners: denyAllCause ? listeners.map((listener) => ({ ...listener, sourceRanges: DENY_ALL })) : listeners,
    isComplete,
    warnings: limit ? [limit, ...warnings] : warnings,
  };
}

function buildAddressWarning({ nodes }: AllocationInput): EventDetails {
  const addresses = [...new Set(nodes.values())].filter(Boolean).slice(0, 10);
  const fix = addresses.length > 0 ? `Remove it, or write one of ${addresses.join(", ")}.` : "Remove it.";
  return buildWarning("AddressNotAllowed", `Its loadBalancerIP is not the address of a proxy node. ${fix}`);
}

function isInRange(range: string, port: number): boolean {
  const [first = 0, last = first] = range.split("-").map(Number);
  return first <= port && port <= last;
}
