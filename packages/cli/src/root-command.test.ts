import { UsageError } from "@nodeyard/config";
import { expect, it } from "vitest";
import { parseCommandLine } from "./root-command.ts";

it.each([
  "",
  "status",
  "explain",
  "usage",
  "connect",
  "backup",
  "restore",
  "access",
  "access tenant",
  "access infrastructure",
  "validate",
  "manifests render",
  "manifests check",
  "manifests push",
  "demo",
])("`nodeyard %s --help` gives its usage", (words) => {
  expect(parseCommandLine("/bin/nodeyard", [...words.split(" ").filter(Boolean), "--help"])).toEqual({
    help: expect.stringContaining(`Usage: nodeyard ${words}`),
  });
});

it.each([
  ["/bin/kubectl-nodeyard", "Usage: kubectl nodeyard explain POD"],
  ["/kubectl-plugins/nodeyard", "Usage: nodeyard explain POD"],
])("started as %s, it says %j", (program, usage) => {
  expect(parseCommandLine(program, ["help", "explain"])).toEqual({ help: expect.stringContaining(usage) });
});

it("takes --version only alone", () => {
  expect(parseCommandLine("nodeyard", ["--version"])).toHaveProperty("run");
  expect(() => parseCommandLine("nodeyard", ["status", "--version"])).toThrow("--version is not an option");
});

it.each([
  ["stauts", "Did you mean status?"],
  ["status --wacth", "Did you mean --watch?"],
  ["-n x status -o wide", "Write json"],
  ["usage -o yaml", "Write table, json or csv"],
  ["usage --since soon", "is not a time"],
  ["explain", "POD|KIND/NAME is missing"],
  ["explain web --tenant a --tenant-context b", "Pass one"],
  ["connect", "NAME is missing"],
  ["connect a --duration 9m", "--duration: is too short"],
  ["connect a --timeout soon", '--timeout: "soon" is not a duration'],
  ["connect a --local-port 70000", "is not a port"],
  ["backup a", "either a FILE to write, or --list"],
  ["backup a b --list", "either a FILE to write, or --list"],
  ["backup a --list --from b", "Pass a FILE"],
  ["backup a b c", '"c" is not an option'],
  ["backup a /", "exists already"],
  ["restore a", "either a backup's FILE, or --from"],
  ["restore a b --from c", "either a backup's FILE, or --from"],
  ["restore a /nonexistent/b", "cannot be read"],
  ["restore a /", "is not a backup"],
  ["demo now", '"now" is not an option'],
  ["validate /nonexistent/absent.yaml", "absent.yaml: cannot be read"],
  ["validate --chart node-synker /nonexistent/absent.yaml", "node-syncer"],
  ["access infrastructure", "--namespace is missing"],
  ["access tenant --for nodes", "Write some of shared-nodes"],
  ["access tenant --dry-run --address http://a", "--address is not an address"],
  ["access tenant --dry-run --duration 1m", "--duration: is too short"],
  ["manifests check a b a", "a is named twice"],
])("`nodeyard %s` is bad use", async (line, message) => {
  const run = async () => {
    const invocation = parseCommandLine("nodeyard", line.split(" "));
    if ("run" in invocation) await invocation.run();
  };
  await expect(run()).rejects.toThrow(UsageError);
  await expect(run()).rejects.toThrow(message);
});
