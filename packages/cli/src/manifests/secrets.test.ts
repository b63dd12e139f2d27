import { expect, it } from "vitest";
import { canHoldPasswords, listChangedKeys } from "./secrets.ts";
import { buildConfigMap, buildHelmObject } from "./test-fixtures.ts";

const buildSecret = (stringData: object) =>
  Buffer.from(JSON.stringify({ apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData }));

it.each([
  [buildConfigMap("x"), false],
  [buildHelmObject("SecretStore", "x"), false],
  [buildSecret({}).toString(), true],
  [buildHelmObject("HelmChart", "x"), true],
  [buildHelmObject("HelmChartConfig", "x"), true],
  [buildConfigMap("x", '"kind: Secret"'), true],
  ["a: [", true],
])("%j can hold passwords: %j", (text, expected) => {
  expect(canHoldPasswords(Buffer.from(text))).toBe(expected);
});

it.each<[string, object, object, string | undefined]>([
  ["nothing", { a: "1" }, { a: "1" }, undefined],
  ["an added and a removed key", { a: "1", b: "1" }, { b: "1", c: "1" }, "stringData.a, stringData.c"],
  ["a key of the values", { "values.yaml": "a: {b: 1}" }, { "values.yaml": "a: {b: 2}" }, "stringData.values.yaml.a.b"],
  ["a list as a whole", { "values.yaml": "a: [x]" }, { "values.yaml": "a: [y]" }, "stringData.values.yaml.a"],
  ["no key within other text", { k: "old: x" }, { k: "new: x" }, "stringData.k"],
  ["no key within invalid values", { "values.yaml": "a: [" }, { "values.yaml": "b: *c" }, "stringData.values.yaml"],
])("names %s", (_, before, after, keys) => {
  expect(listChangedKeys(buildSecret(before), buildSecret(after))).toEqual(keys ? [`Changes Secret s: ${keys}.`] : []);
});

it("names 40 keys, and counts the rest", () => {
  const many = Object.fromEntries(Array.from({ length: 42 }, (_, index) => [`k${index}`, "v"]));
  expect(listChangedKeys(buildSecret({}), buildSecret(many))[0]).toMatch(/stringData\.k39 and 2 more\.$/);
});
