import fc from "fast-check";
import { expect, it } from "vitest";
import { stringify } from "yaml";
import { joinTokens } from "../../../../e2e/support/arbitraries.ts";
import { FileError } from "../usage-error.ts";
import { parseYamlSource, parseYamlSources } from "./source.ts";

const key = fc.constantFrom("a", "b", "1", "true", "a b", "example.org/c");
const scalar = fc.oneof(
  fc.integer(),
  fc.boolean(),
  fc.string(),
  fc.constantFrom("1.10", "010", "null", "*a", "a: b", "x\ny\n"),
);
/** Without null, which the loader reads as unset. */
const { map } = fc.letrec<{ value: unknown; map: Record<string, unknown> }>((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie("value"), { maxLength: 3 }), tie("map")),
  map: fc.dictionary(key, tie("value"), { maxKeys: 3, noNullPrototype: true }),
}));

it("reads back any value, from JSON and from YAML with aliases", () => {
  const property = fc.property(map, (part) => {
    // A value that occurs twice is written as an anchor and an alias.
    const value = { first: part, again: [part] };
    expect(parseYamlSource("f", stringify(value)).value).toEqual(value);
    expect(parseYamlSource("f", JSON.stringify(value, null, "\t")).value).toEqual(value);
  });
  fc.assert(property, { numRuns: 60 });
});

it("finds the line of a key, whatever comes before it", () => {
  const property = fc.property(map, (before) => {
    const text = stringify({ before, list: [0, { wanted: before }] });
    const line = text.split("\n").findIndex((each) => each.includes("wanted:")) + 1;
    expect(parseYamlSource("f", text).findLine(["list", 1, "wanted", "absent"])).toBe(line);
  });
  fc.assert(property, { numRuns: 60 });
});

it("keeps the spelling of any unquoted number", () => {
  const number = fc.stringMatching(/^[-+]?(\d{1,22}(\.\d{0,3})?([eE]-?\d)?|0x[\da-f]{1,3}|0o[0-7]{1,3})$/);
  fc.assert(
    fc.property(number, (spelling) => {
      expect(String((parseYamlSource("f", `a: ${spelling}`).value as { a: unknown }).a)).toBe(spelling);
    }),
    { numRuns: 200 },
  );
});

it("reads any text, or throws a FileError with a line of that text", () => {
  const tokens = [
    "a: ",
    "\n",
    "\n  ",
    "\t",
    "- ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&x ",
    "*x",
    "<<: ",
    "!!set ",
    "!!int ",
    "|",
    "'",
    "#",
    "---\n",
    "1",
  ];
  const outcomes = new Set<string>();
  const property = fc.property(joinTokens(tokens, 10), (text) => {
    try {
      for (const source of parseYamlSources("f", text)) source.findUnquoted();
      outcomes.add("read");
    } catch (error) {
      outcomes.add("rejected");
      expect(error).toBeInstanceOf(FileError);
      expect((error as FileError).line ?? 1).toBeLessThanOrEqual(text.split("\n").length);
    }
  });
  fc.assert(property, { numRuns: 1000 });
  expect(outcomes.size).toBe(2);
});
