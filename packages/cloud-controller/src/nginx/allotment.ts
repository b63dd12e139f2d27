// Which Service gets which port on which proxy.
import { isIPv4 } from "node:net";
import type { EventDetails } from "@nodeyard/kube";
import { GROUP, type Labels, matchesSelector, type Node, NODE_POOL_LABEL, toSelector } from "@nodeyard/types";
import { type Balancer, type Port, warning } from "../balancers/balancer.ts";
import { addressOf } from "../balancers/targets.ts";
import { Budget, findServiceLimit } from "./limits.ts";
import { isPlannedOn, type Listener, socketOf } from "./plan.ts";

const ADDRESS_ANNOTATION = `${GROUP}/load-balancer-address`;

/** No client has this address. */
const NOBODY = ["0.0.0.0/32"];

export interface Ground {
  /** The nodes that are to run proxies, by name, with their public addresses. */
  nodes: Map<string, string | undefined>;
  reservedPorts: string[];
  /** By socket, then by node: the pod that has it as a hostPort. */
  hostPorts: Map<string, Map<string, string>>;
  /** The listeners of the last plan. */
  previous: Listener[];
}

export interface Allotment {
  listeners: Listener[];
  /** Whether some proxy node can have all of the Service's ports. */
  isComplete: boolean;
  warnings: EventDetails[];
}

/** A Service, and the nodes that have its loadBalancerIP if it names one. */
interface Applicant {
  balancer: Balancer;
  only?: string[];
}
/** By socket. Services with different loadBalancerIPs can share one. */
type Owners = Map<string, Applicant[]>;

/** Karpenter's nodes come and go, and a Service's address would go with them. */
export function isProxyNode({ metadata: { labels = {} } }: Node, selector: Labels): boolean {
  return Object.keys(selector).length > 0
    ? matchesSelector(toSelector(selector), labels)
    : !Object.hasOwn(labels, NODE_POOL_LABEL);
}

export function publicAddressOf(node: Node): string | undefined {
  const given = node.metadata.annotations?.[ADDRESS_ANNOTATION];
  return given && isIPv4(given) ? given : addressOf(node, "ExternalIP", "InternalIP");
}

/**
 * By the Service's key. Whoever has a port keeps it. Free ones go to the oldest Service that can have all of its own, so that
 * one which stays pending keeps no other from its ports.
 */
export function allot(balancers: Balancer[], ground: Ground): Map<string, Allotment> {
  const applicants = balancers
    .toSorted((a, b) => a.createdAt.localeCompare(b.createdAt) || (a.key < b.key ? -1 : 1))
    .map((balancer) => ({ balancer, only: findNodesWith(balancer.wantedAddress, ground) }));
  const owners: Owners = new Map();
  const previous = new Map(ground.previous.map((listener) => [`${listener.uid} ${socketOf(listener)}`, listener]));
  const uids = new Set(balancers.map(({ uid }) => uid));
  const budget = new Budget(ground.previous.filter(({ uid }) => uids.has(uid)));
  // A Service that has changed its loadBalancerIP must not displace one that has stayed.
  for (const hasMoved of [false, true]) {
    for (const applicant of applicants) {
      for (const port of applicant.balancer.ports) {
        const held = previous.get(`${applicant.balancer.uid} ${socketOf(port)}`);
        if (held && hasMoved === (held.only?.join() !== applicant.only?.join())) take(owners, port, applicant);
      }
    }
  }
  return new Map(applicants.map((applicant) => [applicant.balancer.key, allotTo(applicant, owners, ground, budget)]));
}

function findNodesWith(wanted: string | undefined, { nodes }: Ground): string[] | undefined {
  return wanted ? [...nodes].flatMap(([name, address]) => (address === wanted ? name : [])) : undefined;
}

function findOwner(owners: Owners, port: Port, { only }: Applicant): Applicant | undefined {
  return owners
    .get(socketOf(port))
    ?.find((owner) => !only || !owner.only || owner.only.some((node) => only.includes(node)));
}

function take(owners: Owners, port: Port, applicant: Applicant): void {
  if (applicant.only?.length !== 0 && !findOwner(owners, port, applicant))
    owners.set(socketOf(port), [...(owners.get(socketOf(port)) ?? []), applicant]);
}

function allotTo(applicant: Applicant, owners: Owners, ground: Ground, budget: Budget): Allotment {
  const { balancer, only } = applicant;
  if (only?.length === 0) return { listeners: [], isComplete: false, warnings: [refuseAddress(ground)] };
  const { uid, sourceRanges, isSticky } = balancer;
  const isHeld = (port: Port): boolean => findOwner(owners, port, applicant) === applicant;
  const tooLarge = findServiceLimit(balancer, budget.usedBy(uid));
  const ports = tooLarge ? balancer.ports.filter(isHeld) : balancer.ports;
  const nodes = only ?? [...ground.nodes.keys()];
  const warnings: EventDetails[] = [];
  const clash = (port: Port, holder: string): [] => {
    warnings.push(warning("PortUnavailable", `Port ${socketOf(port)} ${holder}`));
    return [];
  };
  const possible = ports.flatMap((port): Listener[] => {
    const owner = findOwner(owners, port, applicant) ?? applicant;
    if (ground.reservedPorts.some((range) => covers(range, port.port)))
      return clash(
        port,
        "is reserved for the nodes themselves. Use another, or change loadBalancer.nginx.reservedPorts.",
      );
    if (owner !== applicant) return clash(port, `is held by the Service ${owner.balancer.key}. Use another.`);
    const pods = ground.hostPorts.get(socketOf(port));
    const except = nodes.filter((node) => pods?.has(node));
    const [node] = except;
    if (node)
      clash(
        port,
        `is a hostPort of the pod ${pods?.get(node)} on ${node}, so it is not served there. Use another, or move that pod.`,
      );
    if (node && except.length === nodes.length) return [];
    const usesProxyProtocol = balancer.usesProxyProtocol && port.protocol === "TCP";
    return [{ uid, ...port, sourceRanges, isSticky, usesProxyProtocol, except, only }];
  });
  const hasNode = nodes.length === 0 || nodes.some((node) => possible.every((listener) => isPlannedOn(listener, node)));
  const isPossible = !tooLarge && balancer.hasAllPorts && possible.length === ports.length && hasNode;
  const refusal = tooLarge ?? (isPossible ? budget.reserve(balancer) : undefined);
  const isComplete = isPossible && !refusal;
  if (isComplete) for (const port of ports) take(owners, port, applicant);
  // It keeps the ports that it has. With ranges that do not fit they are closed, since the old ranges may admit too many.
  const listeners = possible.filter(isHeld);
  const closure = isComplete ? undefined : budget.reserve({ uid, ports: listeners, sourceRanges });
  const limit = refusal ?? closure;
  return {
    listeners: closure ? listeners.map((listener) => ({ ...listener, sourceRanges: NOBODY })) : listeners,
    isComplete,
    warnings: limit ? [limit, ...warnings] : warnings,
  };
}

function refuseAddress({ nodes }: Ground): EventDetails {
  const addresses = [...new Set(nodes.values())].filter(Boolean).slice(0, 10);
  const fix = addresses.length > 0 ? `Remove it, or write one of ${addresses.join(", ")}.` : "Remove it.";
  return warning("AddressNotAllowed", `Its loadBalancerIP is not the address of a proxy node. ${fix}`);
}

function covers(range: string, port: number): boolean {
  const [first = 0, last = first] = range.split("-").map(Number);
  return first <= port && port <= last;
}
