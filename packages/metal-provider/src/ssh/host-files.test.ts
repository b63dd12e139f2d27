import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { RESET_FUNCTIONS } from "./host-files.ts";

it.each([
  ["nothing", "", ""],
  ["a directory", "mkdir opt/bin.before-nodeyard && touch opt/bin.before-nodeyard/own", "opt/bin\nopt/bin/own\n"],
])("a reset removes the join's link, and puts back %s", (_, prepare, restored) => {
  const cwd = mkdtempSync(join(tmpdir(), "reset-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const input = `${RESET_FUNCTIONS.replaceAll(/\/(etc|var)\//g, `${cwd}$&`)}
sync() { :; }
mkdir -p opt plugins var/lib/nodeyard && touch plugins/flannel && ln -s ../plugins opt/bin
echo opt/bin >var/lib/nodeyard/written
${prepare}
undo_writes && undo_writes && find opt plugins -mindepth 1`;
  expect(execFileSync("sh", { input, cwd, encoding: "utf8" })).toBe(`${restored}plugins/flannel\n`);
});
