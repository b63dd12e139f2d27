import type { Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parseLoadBalancer } from "../balancers/load-balancer.ts";
import { buildPlan } from "./build-plan.ts";
import type { Listener } from "./plan.ts";
import { allocatePorts, type AllocationInput } from "./port-allocation.ts";

const MIB = 1024 * 1024;
const addresses = (count: number) =>
  Array.from({ length: count }, (_, index) => `172.${100 + Math.floor(index / 150)}.200.${100 + (index % 150)}`);

/** The earlier its name is in the alphabet, the older it counts. */
const service = (
  name: string,
  first: number,
  count = 1,
  { ranges = 0, ...spec }: Service["spec"] & { ranges?: number } = {},
) =>
  parseLoadBalancer({
    metadata: { name, uid: name.padEnd(36, "0") },
    spec: {
      ports: Array.from({ length: count }, (_, index) => ({ port: first + index, nodePort: 31_000 })),
      loadBalancerSourceRanges: addresses(ranges).map((address) => `${address}/32`),
      ...spec,
    },
  });

function plan(
  balancers: ReturnType<typeof service>[],
  { own = {}, ...input }: Partial<AllocationInput> & { own?: Record<string, string[]> } = {},
) {
  const nodes = new Map([["a", "192.0.2.1"]]);
  const allocations = allocatePorts(balancers, {
    nodes,
    reservedPorts: [],
    hostPorts: new Map(),
    previous: [],
    ...input,
  });
  const made = buildPlan(allocations, addresses(5000), (key) => own[key]);
  return {
    ...made,
    bytes: JSON.stringify(made).length,
    refused: [...allocations].flatMap(([key, { isComplete }]) => (isComplete ? [] : key)),
    getWarning: (key: string) =>
      allocations.get(key)?.warnings.map(({ reason, message }) => `${reason}: ${message}`)[0],
  };
}

const filling = (ranges = 0) =>
  Array.from({ length: 10 }, (_, n) => service(`m${n}`, 10_000 + 200 * n, 200, { ranges }));

it.each([
  [201, 0, "A Service may have 200 ports, and this one asks for 201"],
  [20_000, 0, "A Service may have 200 ports"],
  [100, 1000, "A Service may have 2000 source ranges"],
])("refuses only a Service with %i ports and %i source ranges", (ports, ranges, message) => {
  const result = plan([service("huge", 1000, ports, { ranges }), service("web", 1000)]);
  expect([result.refused, result.listeners.length]).toEqual([["huge"], 1]);
  expect(result.getWarning("huge")).toContain(`LimitReached: ${message}`);
});

it("refuses the newcomer when the cluster's ports are used up, even if it is the oldest, until another goes", () => {
  const previous = plan(filling()).listeners;
  const full = plan([service("a", 80), ...filling()], { previous });
  expect([full.refused, full.listeners]).toEqual([["a"], previous]);
  expect(full.getWarning("a")).toContain("load balancers may have 2000 ports");
  expect(plan([service("a", 80), ...filling().slice(1)], { previous }).refused).toEqual([]);
});

it("counts nothing for a Service that is pending", () => {
  expect(plan([service("a", 22, 200), ...filling()], { reservedPorts: ["22"] }).refused).toEqual(["a"]);
});

it("keeps the ports of a Service that grows too large, and closes them if its ranges do not fit", () => {
  const previous = plan([service("web", 80, 1, { ranges: 2 })]).listeners;
  expect(plan([service("web", 80, 300, { ranges: 2 })], { previous })).toMatchObject({
    refused: ["web"],
    listeners: previous,
  });
  expect(plan([service("web", 80, 1, { ranges: 3000 }), service("a", 80)], { previous })).toMatchObject({
    refused: ["a", "web"],
    listeners: [{ uid: previous[0]!.uid, sourceRanges: ["0.0.0.0/32"] }],
  });
});

it("goes on serving a Service that the stored plan has, although it is over a limit", () => {
  const [one] = plan([service("old", 1000)]).listeners;
  const previous: Listener[] = Array.from({ length: 300 }, (_, index) => ({ ...one!, port: 1000 + index }));
  expect(plan([service("old", 1000, 300)], { previous }).refused).toEqual([]);
});

it("takes targets only from the Service that has too many", () => {
  const result = plan([service("wide", 1000, 200), service("web", 80)], {
    own: { wide: addresses(1000), web: addresses(500) },
  });
  expect([result.refused, result.getWarning("web"), result.listeners[0]?.targets?.length]).toEqual([
    [],
    undefined,
    500,
  ]);
  expect(result.getWarning("wide")).toContain("LimitReached: Its traffic goes to only 10 of the nodes");
});

it("gives a sticky Service no more targets than a Local one", () => {
  const { listeners } = plan([service("sticky", 1000, 200, { sessionAffinity: "ClientIP" })]);
  expect(listeners[0]?.targets).toHaveLength(10);
});

it("fits every limit at once into a ConfigMap", () => {
  const balancers = filling(5);
  const result = plan(balancers, { own: Object.fromEntries(balancers.map(({ key }) => [key, addresses(5000)])) });
  expect([result.refused, result.listeners.length]).toEqual([[], 2000]);
  expect(result.bytes).toBeLessThan(MIB);
});

it("leaves out the largest Service if node names fill the plan", () => {
  const names = Array.from({ length: 100 }, (_, index) => `${index}`.padEnd(63, "n"));
  const nodes = new Map(names.map((name) => [name, "192.0.2.1"]));
  const pinned = service("pinned", 1000, 200, { loadBalancerIP: "192.0.2.1" });
  const result = plan([pinned, service("web", 80)], { nodes });
  expect([result.refused, result.listeners.length]).toEqual([["pinned"], 1]);
});
