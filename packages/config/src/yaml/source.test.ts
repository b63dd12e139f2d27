import { expect, it } from "vitest";
import { parse } from "yaml";
import { parseYamlSource } from "./source.ts";

const keys = (count: number) => Array.from({ length: count }, (_, index) => `k${index}: v`).join("\n");
const indented = (depth: number) => Array.from({ length: depth }, (_, index) => `${" ".repeat(index)}a:`).join("\n");
const aliases = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join("\n");

it.each([
  ["brackets without end", "[".repeat(500_000), "f: is nested more than 64 levels deep"],
  ["dashes without end", "- ".repeat(200_000), "f: is nested more than 64 levels deep"],
  ["deep indentation", indented(900), /f:\d+: is nested more than 64 levels deep/],
  ["too many keys", keys(90_000), "f: has more than about 20,000 entries"],
  ["aliases that multiply", `a0: &a0 x\n${aliases}`, "Check its anchors and aliases"],
  [
    "a large map, repeated",
    `a: &a {${keys(5000).replaceAll("\n", ", ")}}\nb: [${"*a, ".repeat(90)}]`,
    "f:2: its aliases repeat",
  ],
  ["a long text, repeated", `a: &a ${"x".repeat(500_000)}\nb: [${"*a, ".repeat(90)}]`, "f:2: its aliases repeat"],
  [
    "aliases that nest too deep",
    `a: &a ${"[".repeat(40)}${"]".repeat(40)}\nb: ${"[".repeat(40)}*a${"]".repeat(40)}`,
    "f:2: is nested more",
  ],
  ["an alias inside its anchor", "a: &a {b: *a}", "f:1: not valid YAML: an alias is inside its own anchor"],
  ["a merge of a list", "a: &a [x]\nb: {<<: *a}", "f:2: not valid YAML: << takes only maps"],
  ["a no-break space", "a: 1\nb:\u00a02\nc: 3", "has no-break spaces"],
  ["a fence", "```yaml\na: 1\n```", "Remove the lines of backticks"],
  ["a key twice", `${keys(5000)}\n"k7": w`, "f:5001: not valid YAML: Map keys must be unique"],
])("refuses %s", (_, text, message) => expect(() => parseYamlSource("f", text)).toThrow(message));

it("reads what is just within the limits", () => {
  expect(Object.keys(parseYamlSource("f", keys(20_000)).value as object)).toHaveLength(20_000);
  expect(JSON.stringify(parseYamlSource("f", `${indented(64)} x`).value).match(/\{/g)).toHaveLength(64);
});

it.each([
  "a: &x 1\nb: *x\nc: &x 2\nd: *x",
  "a: &x [&x 1, *x]\nb: *x",
  "a: &a {k: 1, l: 1}\nb: &b {<<: *a, l: 2, m: 2}\nc: {m: 3, <<: [{k: 4}, *b]}",
  "a: &k name\n*k : 1\n'<<': 2",
])("expands %j as the parser does", (text) => {
  expect(parseYamlSource("f", text).value).toEqual(parse(text, { merge: true }));
});

it("takes thousands of aliases, and finds the line of a merged key", () => {
  const users = Array.from({ length: 3000 }, (_, index) => `u${index}: {<<: *a}`).join("\n");
  const source = parseYamlSource("f", `a: &a\n  k: v\n${users}`);
  expect([(source.value as Record<string, unknown>).u2999, source.findLine(["u2999", "k"])]).toEqual([{ k: "v" }, 2]);
});
