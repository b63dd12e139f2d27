import { expect, it } from "vitest";
import { parseYamlSource } from "./yaml-source.ts";

const keys = (count: number) => Array.from({ length: count }, (_, index) => `k${index}: v`).join("\n");
const indented = (depth: number) => Array.from({ length: depth }, (_, index) => `${" ".repeat(index)}a:`).join("\n");
const aliases = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join("\n");

it.each([
  ["brackets without end", "[".repeat(500_000), "f: is nested more than 64 levels deep"],
  ["dashes without end", "- ".repeat(200_000), "f: is nested more than 64 levels deep"],
  ["deep indentation", indented(900), /f:\d+: is nested more than 64 levels deep/],
  ["too many keys", keys(90_000), "f: has more than about 20,000 entries"],
  ["aliases that multiply", `a0: &a0 x\n${aliases}`, "Check its anchors and aliases"],
  ["a no-break space", "a: 1\nb:\u00a02\nc: 3", "has no-break spaces"],
  ["a fence", "```yaml\na: 1\n```", "Remove the lines of backticks"],
  ["a key twice", `${keys(5000)}\n"k7": w`, "f:5001: not valid YAML: Map keys must be unique"],
])("refuses %s", (_, text, message) => expect(() => parseYamlSource("f", text)).toThrow(message));

it("reads what is just within the limits", () => {
  expect(Object.keys(parseYamlSource("f", keys(20_000)).value as object)).toHaveLength(20_000);
  expect(JSON.stringify(parseYamlSource("f", `${indented(64)} x`).value).match(/\{/g)).toHaveLength(64);
});
