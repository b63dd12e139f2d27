import { expect, it } from "vitest";
import { buildClaim, buildProvider } from "../test-fixtures.ts";
import { checkMaxCapacity, checkNamespace, selectNodeType } from "./admission-rules.ts";

it.each([
  [undefined, undefined],
  [["other", "team"], undefined],
  [["team-2"], "NamespaceNotAllowed"],
  [[], "NamespaceNotAllowed"],
])("with the allowedNamespaces %j, a claim from team gets the refusal %s", (allowedNamespaces, reason) => {
  expect(checkNamespace(buildClaim(), buildProvider({ spec: { allowedNamespaces } }))?.reason).toBe(reason);
});

it.each([
  ["a type of its name", [{ name: "large" }, { name: "small" }], { type: { name: "small" } }],
  [
    "no such type",
    [{ name: "a" }, { name: "b" }],
    { reason: "UnknownType", message: "NodeProvider cloud has no type small. It has a, b." },
  ],
  [
    "an unavailable type",
    [{ name: "small", available: 0, reason: "NoImage", message: "Add one." }],
    { reason: "NoImage", message: "Add one.", inCatalogue: true },
  ],
  [
    "an unavailable type with no reason",
    [{ name: "small", available: 0 }],
    { reason: "NoCapacity", message: "", inCatalogue: true },
  ],
])("selects for a claim that finds %s", (_, types, expected) => {
  expect(selectNodeType(buildClaim(), types)).toEqual(expected);
});

it.each([
  [undefined, ["cloud/small"], false],
  [0, [], true],
  [2, ["cloud/small"], false],
  [2, ["cloud/small", "cloud/small"], true],
  [1, ["cloud/small", "cloud/small"], true],
  [1, ["cloud/large", "other/small"], false],
])("a maxCapacity of %s is reached by %j: %s", (maxCapacity, accounts, isReached) => {
  const others = accounts.map((account) => ({ account, resources: { machines: 1 } }));
  expect(checkMaxCapacity("cloud", { name: "small", maxCapacity }, others)).toEqual(
    isReached ? expect.objectContaining({ reason: "MaxCapacityReached", inCatalogue: true }) : undefined,
  );
});
