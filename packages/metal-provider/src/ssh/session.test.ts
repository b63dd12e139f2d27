import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { INSPECT, JOIN, RESET } from "./scripts.ts";
import { buildCommand } from "./session.ts";

it.each([
  ["root", String.raw`sh -c 'echo '\''a b'\'' $HOME'`],
  ["admin", String.raw`sudo -n sh -c 'echo '\''a b'\'' $HOME'`],
])("%s runs %s", (user, expected) => {
  expect(buildCommand(user, "echo 'a b' $HOME")).toBe(expected);
});

it.each(Object.entries({ INSPECT, JOIN, RESET }))("a login shell passes %s on unchanged", (_, script) => {
  const printArgument = buildCommand("root", script).replace(/^sh -c /, "printf %s ");
  expect(execFileSync("sh", ["-c", printArgument], { encoding: "utf8" })).toBe(script);
});
