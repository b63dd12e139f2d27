import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, it } from "vitest";
import { FIND_CONSOLE } from "./report.ts";
import { createRoot, listen, runScript } from "./test-shell.ts";

it("names a user's command by its place, and never by its text", async () => {
  expect(await runScript(["step pre-join", "hook 'PASSWORD=s3cret; exit 7' 'preJoinCommands[1]'"])).toEqual({
    status: 1,
    lines: [
      "nodeyard: step pre-join",
      "nodeyard: failed at pre-join: UserCommandFailed: a command of yours failed with status 7: joinNode.preJoinCommands[1]",
    ],
  });
});

it("reports a subshell's failure once, in one bounded line, without the secrets of its URLs", async () => {
  const message = `Odd: https://robot:p@ss@a.example/x?token=s3cret failed\nnodeyard: joined \\n ${"x".repeat(900)}`;
  const { lines, status } = await runScript([`out=$(die '${message}')`]);
  expect([status, lines]).toEqual([
    1,
    [
      expect.stringMatching(
        /^nodeyard: failed at prepare: Odd: https:\/\/a\.example\/x failed nodeyard: joined \\n x{1,600}$/,
      ),
    ],
  ]);
});

it("withdraws the failure of a download that works when it is tried again", async () => {
  let requests = 0;
  const server = createServer((_, response) => response.writeHead(requests++ === 0 ? 503 : 200).end());
  const config = { join: { install: { mirror: `http://${await listen(server)}` } } };
  expect(await runScript(["download https://dl.example/a a"], { config })).toEqual({
    status: 0,
    lines: [expect.stringMatching(/DownloadFailed: .*503/), "nodeyard: step prepare"],
  });
});

it.each([
  ["tty0 ttyS0", "pipe", ""],
  ["ttyS0", "pipe", ""],
  ["ttyS0 tty0", "pipe", "ttyS0"],
  ["ttyAMA0 tty1", "pipe", "ttyAMA0"],
  ["tty0 ttyS0", "file", "ttyS0"],
  ["ttyS1 tty0", "file", ""],
  ["tty0", "file", ""],
  ["", "file", ""],
])("with the consoles `%s` and its output in a %s, also prints on `%s`", async (active, output, expected) => {
  const root = createRoot();
  writeFileSync(join(root, "active"), `${active}\n`);
  for (const name of ["tty0", "tty1", "ttyS0", "ttyAMA0"]) symlinkSync("/dev/null", join(root, "dev", name));
  const find = FIND_CONSOLE.replace("/sys/class/tty/console/", "").replaceAll(/\/dev\/(?=\$)/g, "dev/");
  await runScript([output === "file" ? "exec 2>log" : ":", find, 'printf %s "${console#dev/}" >found'], { root });
  expect(readFileSync(join(root, "found"), "utf8")).toBe(expected);
});

it("copies its lines to the console, and goes on if it cannot", async () => {
  const root = createRoot();
  mkdirSync(join(root, "broken"));
  const result = await runScript(["console=serial", "step install", "console=broken", "step join"], { root });
  expect([result, readFileSync(join(root, "serial"), "utf8")]).toEqual([
    { status: 0, lines: ["nodeyard: step install", "nodeyard: step join"] },
    "nodeyard: step install\n",
  ]);
});
