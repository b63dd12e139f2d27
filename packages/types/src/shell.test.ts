import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { quoteShell } from "./shell.ts";

it.each([
  ["https://a.example/b_c-d,e=f", "https://a.example/b_c-d,e=f"],
  ["", "''"],
  ["a b", "'a b'"],
  ["~", "'~'"],
  ["it's", String.raw`'it'\''s'`],
])("quotes %j as %s", (text, word) => expect(quoteShell(text)).toBe(word));

it("makes one word that a real shell reads as the same text", () => {
  const special = ["$HOME", "$(echo x)", "`echo x`", "{a,b}", "\n", "\t", "é", "a", "-n"];
  const punctuation = " !\"#$%&'()*+,-./:;=?@[\\]^_{|}~".split("");
  const texts = [
    ...special,
    ...punctuation,
    ...fc.sample(fc.string({ unit: fc.constantFrom(...special, ...punctuation) }), 500),
  ];
  // In a folder with files, so that an unquoted glob would match something.
  const output = execFileSync("sh", {
    input: `printf '%s\\0' ${texts.map(quoteShell).join(" ")}`,
    cwd: import.meta.dirname,
    encoding: "utf8",
  });
  expect(output.split("\0").slice(0, -1)).toEqual(texts);
});
