import { configSchema } from "@nodeyard/config/cloud-controller";
import type { Service } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parseLoadBalancer } from "../balancers/load-balancer.ts";
import { formatSocket, isPlannedOn } from "./plan.ts";
import { allocatePorts, type AllocationInput, getPublicAddress, isProxyNode } from "./port-allocation.ts";
import { buildNginxStatus } from "./status.ts";

const [A, B] = ["192.0.2.1", "192.0.2.2"];
const NODES = new Map([
  ["a", A],
  ["b", B],
]);
const { reservedPorts } = configSchema.parse({}).loadBalancer.nginx;

/** The earlier its name is in the alphabet, the older it counts. */
const service = (name: string, ports: number[], spec: Service["spec"] = {}, ingressIps: string[] = []) =>
  parseLoadBalancer({
    metadata: { namespace: "default", name, uid: name },
    spec: { ports: ports.map((port) => ({ port, nodePort: 31_000 })), ...spec },
    status: { loadBalancer: { ingress: ingressIps.map((ip) => ({ ip })) } },
  });

/** Each proxy serves its part of the plan, but for the ports in `busy` and `late`. */
function settle(
  balancers: ReturnType<typeof service>[],
  {
    busy = {},
    late = [],
    down = [],
    ...input
  }: Partial<AllocationInput> & { busy?: Record<string, string[]>; late?: string[]; down?: string[] } = {},
) {
  const allocations = allocatePorts(balancers, {
    nodes: NODES,
    reservedPorts,
    hostPorts: new Map(),
    previous: [],
    ...input,
  });
  const listeners = [...allocations.values()].flatMap((allocation) => allocation.listeners);
  const proxies = [...NODES]
    .filter(([node]) => !down.includes(node))
    .map(([node, address]) => {
      const planned = listeners.filter((listener) => isPlannedOn(listener, node)).map(formatSocket);
      const serving = planned.filter((socket) => !late.includes(socket) && !busy[node]?.includes(socket));
      return { node, address, serving: new Set(serving), busy: new Set(busy[node]) };
    });
  const statuses = balancers.map(({ key, ingressIps: published }) =>
    buildNginxStatus(allocations.get(key)!, proxies, published),
  );
  return {
    listeners,
    served: proxies.map(({ serving }) => [...serving]),
    addresses: statuses.map(({ ingress }) => ingress.map(({ ip }) => ip)),
    messages: statuses.map(({ warnings }) => warnings.map(({ message }) => message).join("\n")),
    isWaiting: statuses.map(({ isWaiting }) => isWaiting),
  };
}

const hostPortOn = (...nodes: string[]) => new Map(nodes.map((node) => [node, "default/ingress"]));

it("keeps the nodes' own ports from Services by default, to the ends of each range", () => {
  const own = [22, 2379, 6443, 9345, 10_250, 30_000, 32_767];
  const free = [80, 443, 29_999, 32_768];
  const { listeners, messages } = settle([...own, ...free].map((port) => service(`s${port}`, [port])));
  expect(listeners.map(({ port }) => port).sort((a, b) => a - b)).toEqual(free);
  expect(messages.filter(Boolean).map((message) => Number(/(\d+) is reserved/.exec(message)?.[1]))).toEqual(own);
});

it.each<[Record<string, string>, Record<string, string>, boolean]>([
  [{}, {}, true],
  [{ "karpenter.sh/nodepool": "w" }, {}, false],
  [{ "karpenter.sh/nodepool": "w", edge: "yes" }, { edge: "yes" }, true],
  [{}, { edge: "yes" }, false],
])("a node with the labels %j runs a proxy under the selector %j: %s", (labels, selector, expected) => {
  expect(isProxyNode({ metadata: { name: "a", labels } }, selector)).toBe(expected);
});

it.each([
  [B, B],
  ["2001:db8::1", A],
  ["", A],
])("a proxy with the address annotation %j has the address %s", (value, expected) => {
  const addresses = [
    { type: "InternalIP", address: "10.0.0.1" },
    { type: "ExternalIP", address: A },
  ];
  const annotations = { "nodeyard.dev/load-balancer-address": value };
  expect(getPublicAddress({ metadata: { name: "a", annotations }, status: { addresses } })).toBe(expected);
});

describe("a Service with several ports", () => {
  const sctp = {
    ports: [
      { port: 80, nodePort: 31_000 },
      { port: 443, protocol: "SCTP", nodePort: 31_001 },
    ],
  };

  it.each<[string, number, Parameters<typeof settle>[1], string]>([
    ["is reserved", 22, {}, "TCP/22 is reserved"],
    ["is another Service's", 8443, {}, "TCP/8443 is held by the Service default/first"],
    [
      "is a hostPort on every proxy",
      443,
      { hostPorts: new Map([["TCP/443", hostPortOn("a", "b")]]) },
      "TCP/443 is a hostPort",
    ],
    [
      "is a process's on every proxy",
      443,
      { busy: { a: ["TCP/443"], b: ["TCP/443"] } },
      "TCP/443 is held by a process",
    ],
    [
      "clashes on one proxy, and the other on the rest",
      443,
      { hostPorts: new Map([["TCP/443", hostPortOn("a")]]), busy: { b: ["TCP/80"] } },
      "TCP/80 is held by a process on b",
    ],
  ])("gets no address if one %s", (_, port, input, message) => {
    const result = settle([service("first", [8443]), service("web", [80, port], {}, [A, B])], input);
    expect([result.addresses, result.isWaiting[1]]).toEqual([[[A, B], []], false]);
    expect(result.messages[1]).toContain(message);
  });

  it("gets no address if one is of a protocol that is not served", () => {
    expect(settle([service("web", [], sctp)])).toMatchObject({ addresses: [[]], listeners: [] });
  });

  it("gets the addresses of the proxies that can serve them all", () => {
    expect(settle([service("web", [80, 443])], { busy: { a: ["TCP/443"] } }).addresses).toEqual([[B]]);
  });

  it("keeps no younger Service from a port while it is pending", () => {
    expect(settle([service("a", [80, 22]), service("b", [80])]).addresses).toEqual([[], [A, B]]);
  });

  it("goes on serving the port that it has when it adds one that clashes", () => {
    const previous = settle([service("web", [80])]).listeners;
    const { listeners, addresses } = settle([service("older", [80]), service("web", [80, 22])], { previous });
    expect([listeners, addresses]).toEqual([previous, [[], []]]);
  });

  it("gets an address once all are served, and keeps it while one is added", () => {
    const late = ["TCP/443"];
    expect(settle([service("web", [80, 443])], { late }).addresses).toEqual([[]]);
    expect(settle([service("web", [80, 443], {}, [A, B])], { late }).addresses).toEqual([[A, B]]);
  });

  it("keeps its status while they are replaced, but not the address of a proxy that is gone", () => {
    const [web, late] = [service("web", [443], {}, [A, B]), ["TCP/443"]];
    expect([settle([web], { late }).isWaiting, settle([web], { late, down: ["a"] }).isWaiting]).toEqual([
      [true],
      [false],
    ]);
  });
});

describe("loadBalancerIP", () => {
  const at = (name: string, loadBalancerIP: string) => service(name, [80], { loadBalancerIP });

  it("is the Service's only address, and no other proxy listens", () => {
    expect(settle([at("web", B)])).toMatchObject({ addresses: [[B]], served: [[], ["TCP/80"]], messages: [""] });
  });

  it("lets two Services have one port on different addresses, and no third", () => {
    const { addresses, messages } = settle([at("a", A), at("b", B), at("c", B), service("d", [80])]);
    expect(addresses).toEqual([[A], [B], [], []]);
    expect(messages[2]).toContain("held by the Service default/b");
  });

  it.each(["198.51.100.7", "2001:db8::1", "text"])("is refused if it is %s, which no proxy has", (address) => {
    expect(settle([at("web", address)])).toMatchObject({
      addresses: [[]],
      listeners: [],
      messages: [`Its loadBalancerIP is not the address of a proxy node. Remove it, or write one of ${A}, ${B}.`],
    });
  });

  it("gets no other address while its proxy is down", () => {
    const { addresses, messages } = settle([at("web", B)], { down: ["b"] });
    expect([addresses, messages]).toEqual([[[]], [expect.stringContaining("has its loadBalancerIP")]]);
  });

  it("takes no port from another Service when it changes", () => {
    const previous = settle([at("a", A), at("b", B)]).listeners;
    expect(settle([at("a", B), at("b", B)], { previous }).addresses).toEqual([[], [B]]);
  });
});
