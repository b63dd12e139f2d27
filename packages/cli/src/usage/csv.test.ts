import fc from "fast-check";
import { expect, it } from "vitest";
import { type Cell, formatCsv } from "./csv.ts";

it.each([
  "=1+1",
  "+1",
  "-1",
  "@a",
  " =1",
  "＝1",
  "'a",
  "1e5",
  "007",
  "2027-01",
  "1-2",
  ".5",
  "(1)",
  "#N/A",
  "TRUE",
  "mar-1",
  "sept2",
  "June 2027",
])("%j stays text", (text) => expect(formatCsv([[text]])).toBe(`'${text}\r\n`));

it.each<[Cell, string]>([
  ["team-a", "team-a"],
  ["market-1", "market-1"],
  ["may", "may"],
  ["true-north", "true-north"],
  ["", ""],
  ['a,"b"', '"a,""b"""'],
  ["a\n=1", '"a\n=1"'],
  ["a;=1", '"a;=1"'],
  ["\t=1", `"'\t=1"`],
  ["\r=1", `"'\r=1"`],
  ["a\u001b[2J", "a?[2J"],
  [0.134, "0.134"],
  [1e-7, "0.0000001"],
  [1_234_567, "1234567"],
  [null, ""],
  [new Date(0), "1970-01-01T00:00:00Z"],
])("%j is written as %j", (cell, text) => expect(formatCsv([[cell]])).toBe(`${text}\r\n`));

it("writes any text as one field of RFC 4180 that starts no formula", () => {
  const text = fc.string({ unit: fc.constantFrom(...'a1=+-@",; \t\r\n'.split("")) });
  fc.assert(
    fc.property(text, (cell) => {
      const [, quoted, plain] = /^(?:"((?:[^"]|"")*)"|([^",\r\n]*)),1\r\n$/.exec(formatCsv([[cell, 1]])) ?? [];
      expect(quoted?.replaceAll('""', '"') ?? plain).toBe(/^(a|$)/.test(cell) ? cell : `'${cell}`);
    }),
  );
});
