import { expect, it } from "vitest";
import { parseDocument } from "yaml";
import { findUnquoted } from "./unquoted.ts";

it.each([
  ["boolean", ["true", "False", "y", "NO", "on", "Off"]],
  ["number", ["4", "-1.10", ".5", "1.", "1e3", "010", "0x1F", "0o7", "0b11", "1_000", ".inf"]],
  [undefined, ["a", "yEs", "'yes'", '"4"', "!!str 4", "1.2.3", "_1", "4Gi", "0xZ", "12:30", "null"]],
])("Helm reads as %s: %j", (kind, spellings) => {
  const found = findUnquoted(parseDocument(`[${spellings.join(", ")}]`).contents);
  expect(found).toEqual(kind ? spellings.map((spelling, index) => ({ path: [index], spelling, kind })) : []);
});
