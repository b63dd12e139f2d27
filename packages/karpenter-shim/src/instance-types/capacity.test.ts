import { createCapacityLookup, getCapacityState, type OfferingCapacity } from "@nodeyard/auto-nodes/pools";
import { LedgerError } from "@nodeyard/kube";
import type { ResourceList } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { fakeLister, GPU, large, setUpPool, small } from "../test-fixtures.ts";
import { OfferingBackoffs } from "./backoff.ts";
import { CapacityTracker } from "./capacity-tracker.ts";

const some = (count: number) => ({ count, isHealthy: true });
const full = (cause: OfferingCapacity["cause"]) => ({ count: 0, isHealthy: true, cause });
const broken = (cause: OfferingCapacity["cause"]) => ({ count: 0, isHealthy: false, cause });

it.for<[string, object, ResourceList, ResourceList, OfferingCapacity]>([
  ["no limit", {}, {}, {}, some(Infinity)],
  ["a limit that is no multiple of its size", {}, { memory: "9Gi", cpu: 100 }, {}, some(2)],
  ["too little memory left", {}, { memory: "9Gi", cpu: 100 }, { memory: "8Gi", cpu: 4 }, full({ limit: "memory" })],
  ["too little CPU left", {}, { cpu: 5 }, { cpu: 4 }, full({ limit: "cpu" })],
  ["a limit that was lowered below the usage", {}, { nodes: 1 }, { nodes: 3 }, full({ limit: "nodes" })],
  ["a limit that one machine would pass", {}, { cpu: 1 }, {}, broken({ limit: "cpu" })],
  ["a reached limit on a device that it lacks", {}, { [GPU]: 1 }, { [GPU]: 1 }, some(Infinity)],
  ["fewer machines than the limit", { available: 1 }, { nodes: 3 }, {}, some(1)],
  ["all machines in use", { available: 0, full: true }, {}, {}, full({ reason: "NoCapacity" })],
  ["a provider's reason", { available: 0, reason: "NoImage" }, {}, {}, broken({ reason: "NoImage" })],
  [
    "a reason that may name a host",
    { available: 0, reason: "rack-7 is down" },
    {},
    {},
    broken({ reason: "Unavailable" }),
  ],
])("computes the capacity of a type with %s", ([, change, limits, usage, expected]) => {
  const { pool, poolTypes } = setUpPool({ limits }, [{ ...small, ...change }]);
  expect(createCapacityLookup(pool, usage, new OfferingBackoffs())(poolTypes.types[0]!, "b")).toEqual(expected);
});

it("has no capacity in the zone that is in back-off", () => {
  const { pool, poolTypes } = setUpPool({}, [small]);
  const backoffs = new OfferingBackoffs();
  backoffs.recordFailure({ provider: "vms", type: "small", zone: "a" }, "JoinTimeout");
  const capacities = ["a", "b"].map((zone) => createCapacityLookup(pool, {}, backoffs)(poolTypes.types[0]!, zone));
  expect(capacities).toEqual([broken({ reason: "JoinTimeout" }), some(Infinity)]);
});

it.each([
  [[some(1), broken(undefined)], "available"],
  [[broken(undefined), full(undefined)], "full"],
  [[broken(undefined), broken(undefined)], "unavailable"],
  [[], "unavailable"],
])("gives a pool with %j the state %s", (capacities, state) => {
  const types = setUpPool({}, [small, large]).poolTypes.types.slice(0, capacities.length);
  expect(getCapacityState(types, (type) => capacities[types.indexOf(type)]!)).toBe(state);
});

describe("the tracker", () => {
  const entry = (account: string) => JSON.stringify({ account, resources: { nodes: 1 } });
  const stored = { metadata: { name: "karpenter-shim-team-ledger" }, data: { a: entry("pool"), b: entry("other") } };

  function setUp(written: object, given: { heartbeatMs?: number; backoffMs?: number; problem?: LedgerError }) {
    const { settings, pool, poolTypes } = setUpPool(written, [small]);
    const tracker = new CapacityTracker({
      settings,
      ledger: { problem: given.problem },
      ledgers: fakeLister(stored),
      backoffs: { getReason: () => undefined, remainingMs: given.backoffMs },
      heartbeats: { getRemainingMs: () => given.heartbeatMs ?? 0 },
    });
    return { capacity: tracker.createLookup(pool)(poolTypes.types[0]!, "b"), nextMs: tracker.getNextChangeMs(pool) };
  }

  const atLimit = { deleteFirst: true, limits: { nodes: 1 } };
  it.each([
    ["counts only the pool's own entries", { limits: { nodes: 3 } }, {}, some(2)],
    ["lets a full pool delete first", atLimit, { heartbeatMs: 1 }, full({ limit: "nodes" })],
    ["does not without a heartbeat", atLimit, {}, broken({ reason: "ProviderNotResponding" })],
    ["needs no heartbeat for a launch", { ...atLimit, limits: { nodes: 2 } }, {}, some(1)],
    [
      "has nothing while the ledger is refused",
      {},
      { problem: new LedgerError("LedgerFull", stored.metadata) },
      broken({ reason: "LedgerFull" }),
    ],
  ])("%s", (_, pool, given, expected) => {
    expect(setUp(pool, given).capacity).toEqual(expected);
  });

  it.each([
    [{}, { heartbeatMs: 5 }, undefined],
    [atLimit, { heartbeatMs: 5, backoffMs: 9 }, 5],
    [atLimit, { heartbeatMs: 0, backoffMs: 9 }, 9],
  ])("expects the next change of %j with %j after %s ms", (pool, given, expected) => {
    expect(setUp(pool, given).nextMs).toBe(expected);
  });
});
