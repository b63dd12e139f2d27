// Which Service gets which port on which proxy.
import { isIPv4 } from "node:net";
import type { Notice } from "@nodeyard/kube";
import { GROUP, type Labels, matchesSelector, type Node, NODE_POOL_LABEL, selectorOf } from "@nodeyard/types";
import { type Balancer, type Port, type Standing, warning } from "../balancers/balancer.ts";
import { addressOf } from "../balancers/targets.ts";
import { type Listener, socketOf } from "./plan.ts";

const ADDRESS_ANNOTATION = `${GROUP}/load-balancer-address`;

export interface Proxy {
  node: string;
  address: string;
  serving: Set<string>;
  busy: Set<string>;
}

export interface Ground {
  /** The names of the nodes that are to run proxies. */
  nodes: string[];
  reservedPorts: string[];
  /** By socket, then by node: the pod that has it as a hostPort. */
  hostPorts: Map<string, Map<string, string>>;
  /** By socket: the UID of the Service that has had it so far. */
  holders: Map<string, string>;
}

export interface Allotment {
  listeners: Listener[];
  warnings: Notice[];
}

/** Karpenter's nodes come and go, and a Service's address would go with them. */
export function isProxyNode({ metadata: { labels = {} } }: Node, selector: Labels): boolean {
  return Object.keys(selector).length > 0
    ? matchesSelector(selectorOf(selector), labels)
    : !Object.hasOwn(labels, NODE_POOL_LABEL);
}

export function publicAddressOf(node: Node): string | undefined {
  const given = node.metadata.annotations?.[ADDRESS_ANNOTATION];
  return given && isIPv4(given) ? given : addressOf(node, "ExternalIP", "InternalIP");
}

/** By the Service's key. Whoever has a port keeps it, and a free one goes to the oldest. */
export function allot(balancers: Balancer[], ground: Ground): Map<string, Allotment> {
  const owners = new Map<string, Balancer>();
  const oldestFirst = balancers.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt) || (a.key < b.key ? -1 : 1));
  for (const balancer of oldestFirst) {
    for (const socket of balancer.ports.map(socketOf)) {
      if (!owners.has(socket) || ground.holders.get(socket) === balancer.uid) owners.set(socket, balancer);
    }
  }
  return new Map(oldestFirst.map((balancer) => [balancer.key, allotmentOf(balancer, owners, ground)]));
}

function allotmentOf(balancer: Balancer, owners: Map<string, Balancer>, ground: Ground): Allotment {
  const { uid, sourceRanges, isSticky } = balancer;
  const allotment: Allotment = { listeners: [], warnings: [] };
  const clash = (port: Port, holder: string): number =>
    allotment.warnings.push(warning("PortUnavailable", `Port ${socketOf(port)} ${holder}`));
  for (const port of balancer.ports) {
    const owner = owners.get(socketOf(port));
    const pods = ground.hostPorts.get(socketOf(port));
    const except = ground.nodes.filter((node) => pods?.has(node));
    if (ground.reservedPorts.some((range) => covers(range, port.port))) {
      clash(port, "is reserved for the nodes themselves. Use another, or change loadBalancer.nginx.reservedPorts.");
    } else if (owner !== balancer) clash(port, `is held by the Service ${owner?.key}. Use another.`);
    else {
      const [node] = except;
      if (node)
        clash(
          port,
          `is a hostPort of the pod ${pods?.get(node)} on ${node}, so it is not served there. Use another, or move that pod.`,
        );
      const usesProxyProtocol = balancer.usesProxyProtocol && port.protocol === "TCP";
      if (!node || except.length < ground.nodes.length)
        allotment.listeners.push({ uid, ...port, sourceRanges, isSticky, usesProxyProtocol, except });
    }
  }
  return allotment;
}

function covers(range: string, port: number): boolean {
  const [first = 0, last = first] = range.split("-").map(Number);
  return first <= port && port <= last;
}

/** A proxy gives its address only while it says that it listens, and has no clash that another proxy is free of. */
export function standingOf({ listeners, warnings: given }: Allotment, proxies: Proxy[]): Standing {
  const warnings = [...given];
  const sockets = listeners.map(socketOf);
  for (const socket of sockets) {
    const proxy = proxies.find(({ busy }) => busy.has(socket));
    if (proxy)
      warnings.push(
        warning(
          "PortUnavailable",
          `Port ${socket} is held by a process on ${proxy.node}, so it is not served there. Use another, or stop that.`,
        ),
      );
  }
  if (proxies.length === 0) {
    const message =
      "No proxy runs on a node that has an address. See the proxies' DaemonSet, and loadBalancer.nginx.nodeSelector.";
    return { ingress: [], warnings: [...warnings, warning("UnAvailableLoadBalancer", message)] };
  }
  const possible = listeners.filter((listener) => proxies.some((proxy) => canServe(proxy, listener)));
  const able =
    possible.length > 0 ? proxies.filter((proxy) => possible.every((listener) => canServe(proxy, listener))) : [];
  const isServed =
    (proxy: Proxy) =>
    (listener: Listener): boolean =>
      proxy.serving.has(socketOf(listener));
  // A port that is being added does not take the address away from the others.
  const addresses = able.filter((proxy) => possible.some(isServed(proxy))).map(({ address }) => address);
  // With VIP, kube-proxy would catch the node's own address, and source ranges and the PROXY protocol would be bypassed.
  const ingress = [...new Set(addresses)].sort().map((ip) => ({ ip, ipMode: "Proxy" }));
  return { ingress, warnings, isWaiting: able.length > 0 && ingress.length === 0 };
}

function canServe({ node, busy }: Proxy, listener: Listener): boolean {
  return !listener.except.includes(node) && !busy.has(socketOf(listener));
}
