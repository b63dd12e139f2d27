import { expect, it } from "vitest";
import * as field from "./fields.ts";

const { dnsLabel, expression, labels, milliseconds, quantity, resources, selector, toleration } = field;
const SCHEMAS = { dnsLabel, expression, labels, milliseconds, quantity, resources, selector, toleration };
type Name = keyof typeof SCHEMAS;

it.each<[Name, unknown, unknown]>([
  ["labels", { a: true, b: 4, c: "" }, { a: "true", b: "4", c: "" }],
  ["resources", { cpu: 0.5, memory: "1Gi" }, { cpu: "0.5", memory: "1Gi" }],
  ["milliseconds", "1m", 60_000],
  ["selector", "", []],
  ["selector", {}, []],
  ["selector", { matchLabels: "a" }, [{ key: "matchLabels", operator: "In", values: ["a"] }]],
  ["expression", { key: "a", operator: "Exists", values: [] }, { key: "a", operator: "Exists" }],
  ["toleration", "a=b:NoSchedule", { key: "a", operator: "Equal", value: "b", effect: "NoSchedule" }],
  ["toleration", { key: "a", value: true }, { key: "a", value: "true" }],
  ["toleration", { operator: "Exists" }, { operator: "Exists" }],
])("%s reads %j as %j", (name, written, value) => expect(SCHEMAS[name].parse(written)).toEqual(value));

it.each<[Name, unknown, string]>([
  ["dnsLabel", "Team", "is not a valid name"],
  ["quantity", -1, "-1 is negative"],
  ["milliseconds", 30, "is not a duration"],
  ["expression", { key: "a", operator: "Exists", values: ["b"] }, "which Exists does not take"],
  ["expression", { key: "a", operator: "NotIn" }, "has nothing for NotIn to compare with"],
  ["expression", { key: "a", operator: "Gt", values: [1, 2] }, "Give it one whole number"],
  ["expression", { key: "a", operator: "Lt", values: [1.5] }, "Give it one whole number"],
  ["toleration", { value: "a" }, "has no key"],
  ["toleration", { key: "a", operator: "Exists", value: "b" }, "has both a value and operator: Exists"],
  ["toleration", { key: "a", effect: "NoSchedule", tolerationSeconds: 0 }, "needs effect: NoExecute"],
])("%s rejects %j", (name, written, message) => expect(() => SCHEMAS[name].parse(written)).toThrow(message));

it.each([
  ["16GB", "Did you mean 16Gi?"],
  ["16m", "Did you mean 16Mi?"],
  [16, "Did you mean 16Gi?"],
  [2048, "Did you mean 2048Mi?"],
])("resources suggests a unit for memory: %s", (memory, suggestion) => {
  expect(field.resources.safeParse({ cpu: "16m", memory }).error?.issues).toMatchObject([
    { path: ["memory"], message: expect.stringContaining(suggestion) },
  ]);
});
