import { field } from "@nodeyard/types";
import { expect, it } from "vitest";
import * as z from "zod";
import { parseYamlSource } from "../yaml/source.ts";
import { getTextPaths, quoteNumbers } from "./text-paths.ts";

const schema = z.object({
  name: z.string(),
  labels: field.labels,
  taints: z.array(field.taint),
  limits: field.resources,
  port: field.text.pipe(z.string().regex(/^\d+$/)),
  count: z.int(),
});

it("quotes the numbers that are text, and no quantity or count", () => {
  const amounts = { limits: { cpu: 4 }, port: 22, count: 2 };
  const values = { name: 1, labels: { a: 4 }, taints: [{ key: "a", value: 0 }], ...amounts };
  quoteNumbers(getTextPaths(schema), values);
  expect(values).toEqual({ name: "1", labels: { a: "4" }, taints: [{ key: "a", value: "0" }], ...amounts });
});

it("finds what Helm does not read as text, wherever an alias brings it", () => {
  const text =
    "a: &a {v: 1.10}\nb: {<<: [{w: on, x: no}, *a], x: 'no'}\nc: ['1', !!str 2, 1.2.3, 2024-01-01, 12:30, _1, 0b11]";
  expect(parseYamlSource("f", text).findUnquoted()).toEqual([
    { path: ["a", "v"], spelling: "1.10", kind: "number" },
    { path: ["b", "w"], spelling: "on", kind: "boolean" },
    { path: ["b", "v"], spelling: "1.10", kind: "number" },
    { path: ["c", 6], spelling: "0b11", kind: "number" },
  ]);
});
