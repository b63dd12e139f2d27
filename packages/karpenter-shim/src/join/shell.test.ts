import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { runOnce, SHELL_FUNCTIONS, writeFile } from "./shell.ts";

const BUSY = "E: Could not get lock /var/lib/apt/lists/lock. It is held by process 7 (apt-get)";
const UNKNOWN = "E: Unable to locate package tool";

function createDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "join-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

/** The real `sync` would flush every disk of this computer. */
const FUNCTIONS_WITHOUT_SYNC = `${SHELL_FUNCTIONS}\nsync() { :; }`;

/** Runs `need` for a tool on a machine whose package manager fails so many times, with this message. */
function install(manager: string, failures: number, message: string, isThere = false) {
  const cwd = createDirectory();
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

it("stops the join with the package manager's message when a package cannot be installed", () => {
  expect(install("apt_get", 99, UNKNOWN)).toEqual({
    status: 99,
    stderr: `nodeyard: failed at prepare: PackageFailed: cannot install the package tool. Put it into the image. ${UNKNOWN}\n`,
    tries: ["tool", "tool", "tool"],
  });
  expect(install("apk", 0, "")).toMatchObject({ status: 99, stderr: expect.stringContaining("dnf or zypper") });
});

it.each([
  ["W: Failed to fetch http://deb.example/InRelease  Temporary failure resolving deb.example", "DnsFailed"],
  ["Curl error (6): Could not resolve host: rpm.example", "DnsFailed"],
  ["E: Release file for http://deb.example/InRelease is not valid yet (invalid for another 3d)", "ClockWrong"],
])("takes the package manager's `%s` for %s", (message, reason) => {
  expect(install("apt_get", 99, message).stderr).toContain(`failed at prepare: ${reason}: cannot install`);
});

it("waits for a busy lock, but not for ever", () => {
  expect(install("apt_get", 20, BUSY)).toMatchObject({ status: 0, tries: { length: 21 } });
  expect(install("apt_get", 99, BUSY)).toMatchObject({ status: 99, tries: { length: 60 } });
});

it("installs nothing that is there, and an RPM by its own name", () => {
  expect(install("apt_get", 99, UNKNOWN, true)).toMatchObject({ status: 0, tries: [] });
  expect(install("dnf", 1, UNKNOWN)).toMatchObject({ status: 0, tries: ["tool-rpm", "tool-rpm"] });
});

it("writes any text to a file as it is", () => {
  const directory = createDirectory();
  const unit = fc.constantFrom("'", '"', "\n", "\\", "$(echo x)", "`echo x`", "%s", "-n", "EOF", " ", "é", "*");
  const files = fc
    .sample(fc.string({ unit }), 25)
    .map((content, index) => ({ path: join(directory, "a folder", String(index)), content }));
  execFileSync("sh", ["-eu"], { input: [FUNCTIONS_WITHOUT_SYNC, ...files.map(writeFile)].join("\n") });
  expect(files.map(({ path }) => ({ path, content: readFileSync(path, "utf8") }))).toEqual(files);
});

it("repeats a step that failed, and skips one that succeeded", () => {
  const cwd = createDirectory();
  const steps = [runOnce("a", ["echo a"]), runOnce("b", ["echo b", "[ -e tried ] || { : >tried; false; }"])];
  const input = ["state=node", FUNCTIONS_WITHOUT_SYNC, ...steps].join("\n");
  const run = () => spawnSync("sh", ["-eu"], { input, cwd, encoding: "utf8" }).stdout;
  expect([run(), run(), run()]).toEqual(["a\nb\n", "b\n", ""]);
});
