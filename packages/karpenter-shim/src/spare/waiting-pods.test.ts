import type { OfferingCapacity } from "@nodeyard/auto-nodes/pools";
import type { PodSpec } from "@nodeyard/types";
import { expect, it } from "vitest";
import { fakeClaim, setUpPool } from "../test-fixtures.ts";
import { computeDemand, type Supply } from "./waiting-pods.ts";

const { pool, poolTypes } = setUpPool({ nodeLabels: { team: "a" } });
const other = { ...pool, name: "other" };
const free = { count: 1, isHealthy: true };
const atLimit = { count: 0, isHealthy: true, cause: { limit: "nodes" } };
const soldOut = { count: 0, isHealthy: true, cause: { reason: "MaxCapacityReached" } };
const supply = (name: string, capacity: OfferingCapacity, rest: Partial<Supply> = {}): Supply => {
  const type = poolTypes.types.find((each) => each.name === name)!;
  return { pool, type, taints: [], capacity, hasStartingMachine: false, ...rest };
};
const needing = (cpu: string) => ({ containers: [{ name: "a", resources: { requests: { cpu } } }] });
const taints = [{ key: "a", effect: "NoSchedule" }];

it.each<[string, Partial<PodSpec>, Supply[], string]>([
  ["needs a larger type at the limit", needing("4"), [supply("small", atLimit), supply("large", atLimit)], "blocked"],
  ["fits no type", needing("64"), [supply("large", atLimit)], ""],
  ["selects the pool's label", { nodeSelector: { team: "a" } }, [supply("large", atLimit)], "blocked"],
  ["selects another label", { nodeSelector: { team: "b" } }, [supply("large", atLimit)], ""],
  ["lacks a toleration", {}, [supply("large", atLimit, { taints })], ""],
  ["can go to another pool", {}, [supply("large", atLimit), supply("large", free, { pool: other })], "launchable"],
  ["has a machine that is starting", {}, [supply("large", atLimit, { hasStartingMachine: true })], ""],
  ["waits for another pool's limit", {}, [supply("small", atLimit, { pool: other })], ""],
  ["needs the spare machine in another pool", {}, [supply("small", soldOut, { pool: other })], "blocked"],
  ["needs a sold-out type that is not spare", needing("4"), [supply("large", soldOut)], ""],
  ["needs a type that is broken", {}, [supply("small", { count: 0, isHealthy: false })], ""],
])("beside a small spare machine, a pod that %s", async (_, spec, supplies, state) => {
  const pod = { metadata: { name: "a", uid: "a" }, spec: { ...needing("1"), ...spec } };
  const { blocked, launchable, isInTheWay } = await computeDemand(pool, [fakeClaim()], [pod], supplies);
  const found = `${blocked.length > 0 ? "blocked" : ""}${launchable.length > 0 ? "launchable" : ""}`;
  expect([found, isInTheWay(fakeClaim())]).toEqual([state, state === "blocked"]);
});
