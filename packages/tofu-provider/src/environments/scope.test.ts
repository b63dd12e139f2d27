import type { Labels } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildScopedName, isSameScope } from "./scope.ts";

const CREDENTIALS = "terraform.vcluster.com/credentials";

it.each<[Labels, Labels, boolean]>([
  [{ region: "west", zone: "a", size: "s" }, { "topology.kubernetes.io/region": "west", zone: "b" }, true],
  [{ region: "west" }, { region: "east" }, false],
  [{ region: "west" }, {}, false],
  [{ location: "westeurope" }, { location: "eastus" }, false],
  [{ zone: "europe-west1-b" }, { zone: "europe-west1-c" }, true],
  [{ zone: "europe-west1-b" }, { zone: "europe-west4-b" }, false],
  [{ zone: "eu-west-1a" }, { region: "eu-west-1" }, true],
  [{ region: "west", project: "a" }, { region: "west", project: "b" }, false],
  [{ [CREDENTIALS]: "a, b" }, { [CREDENTIALS]: "b,a" }, true],
  [{ [CREDENTIALS]: "a" }, { [CREDENTIALS]: "b" }, false],
])("machines with %j and %j share an environment: %s", (a, b, expected) => {
  expect(isSameScope({ properties: a }, { properties: b })).toBe(expected);
  expect(buildScopedName("team.cloud", a) === buildScopedName("team.cloud", b)).toBe(expected);
});

it("naming the Secret that was used anyway makes no second environment", () => {
  const named = { properties: { [CREDENTIALS]: "a" }, credentials: ["a"] };
  expect(isSameScope(named, { properties: {}, credentials: ["a"] })).toBe(true);
});
