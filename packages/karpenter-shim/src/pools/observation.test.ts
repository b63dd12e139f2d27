import type { UnavailableCause } from "@nodeyard/auto-nodes/pools";
import { expect, it } from "vitest";
import { setUpPool, small } from "../test-fixtures.ts";
import { buildReportedTypes } from "./observation.ts";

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
