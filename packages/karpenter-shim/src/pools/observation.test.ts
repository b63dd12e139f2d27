import type { UnavailableCause } from "@nodeyard/auto-nodes/pools";
import { expect, it } from "vitest";
import { setUpPool, small } from "../test-fixtures.ts";
import { buildObservation, buildReportedTypes } from "./observation.ts";

const { types } = setUpPool({}, [{ ...small, properties: { zone: "a,b" } }]).poolTypes;

it.each<[Record<string, UnavailableCause>, string | undefined, string | undefined]>([
  [{}, undefined, undefined],
  [{ a: { reason: "JoinTimeout" } }, undefined, undefined],
  [{ a: { reason: "JoinTimeout" }, b: { limit: "cpu" } }, "JoinTimeout", undefined],
  [{ a: { limit: "cpu" }, b: { limit: "cpu" } }, "the pool's limit on cpu is reached", "cpu"],
])("reports a type whose zones have the causes %j", (causes, cause, limit) => {
  const reported = buildReportedTypes(types, (_, zone) => ({ count: 0, isHealthy: true, cause: causes[zone] }));
  expect(reported).toMatchObject([{ name: "small", labels: { zone: ["a", "b"] }, cause, limit }]);
});

it.each([
  [0, undefined],
  [100, 100],
  [101, undefined],
])("reports of %d types %s", (count, expected) => {
  expect(buildReportedTypes(Array(count).fill(types[0]), () => ({ count: 1, isHealthy: true }))?.length).toBe(expected);
});

it.each<[string, object, object[], string | undefined, number | undefined]>([
  ["is full", { available: 0, full: true }, [], undefined, undefined],
  ["cannot be built", { available: 0 }, [], "NoUsableType", undefined],
  ["is in back-off in one zone", {}, [{ type: "small", zone: "a" }], undefined, 1],
  ["is in back-off in each zone", {}, ["a", "b"].map((zone) => ({ type: "small", zone })), "InBackoff", 2],
  ["is in back-off with all others", {}, [{}], "InBackoff", 1],
  ["is not the one in back-off", {}, [{ type: "large" }], undefined, undefined],
])("observes a pool whose only type %s", (_, change, offerings, ...expected) => {
  const { unusable, backoffs } = buildObservation(
    { phase: "Available", reason: "Ready", message: "" },
    types.map((type) => ({ ...type, ...change })),
    () => ({ count: 0, isHealthy: true }),
    offerings.map((offering) => ({ ...offering, reason: "JoinTimeout", failures: 1, until: "" })),
  );
  expect([unusable, backoffs?.length]).toEqual(expected);
});
