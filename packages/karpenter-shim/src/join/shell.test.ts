import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { SHELL_FUNCTIONS } from "./shell.ts";

const BUSY = "E: Could not get lock /var/lib/apt/lists/lock. It is held by process 7 (apt-get)";
const UNKNOWN = "E: Unable to locate package tool";

/** Needs a tool on a machine whose package manager fails so many times, with this message. */
function install(manager: string, failures: number, message: string, isThere = false) {
  const cwd = mkdtempSync(join(tmpdir(), "join-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const input = `${SHELL_FUNCTIONS.replaceAll("apt-get", "apt_get")}
has() { [ $1 = ${manager} ] || [ -e $1 ]; }
sleep() { :; }
dpkg() { :; }
${manager}() {
  [ $2 = install ] || return 100
  echo $3 >>tries
  [ $(wc -l <tries) -gt ${failures} ] || { echo '${message}' >&2; return 100; }
  touch tool
}
touch tries ${isThere ? "tool" : ""}
trap 'cat tries' EXIT
need tool tool-rpm`;
  const { status, stdout, stderr } = spawnSync("sh", ["-eu"], { input, cwd, encoding: "utf8" });
  return { status, stderr, tries: stdout.split("\n").slice(0, -1) };
}

it("stops the join with the package manager's words when a package cannot be installed", () => {
  expect(install("apt_get", 99, UNKNOWN)).toEqual({
    status: 1,
    stderr: `nodeyard: cannot install the package tool. Put it into the image. ${UNKNOWN}\n`,
    tries: ["tool", "tool", "tool"],
  });
  expect(install("apk", 0, "")).toMatchObject({ status: 1, stderr: expect.stringContaining("dnf or zypper") });
});

it("waits for a busy lock, but not for ever", () => {
  expect(install("apt_get", 20, BUSY)).toMatchObject({ status: 0, tries: { length: 21 } });
  expect(install("apt_get", 99, BUSY)).toMatchObject({ status: 1, tries: { length: 60 } });
});

it("installs nothing that is there, and an RPM by its own name", () => {
  expect(install("apt_get", 99, UNKNOWN, true)).toMatchObject({ status: 0, tries: [] });
  expect(install("dnf", 1, UNKNOWN)).toMatchObject({ status: 0, tries: ["tool-rpm", "tool-rpm"] });
});
