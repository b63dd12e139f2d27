import { basename } from "node:path";
import { UsageError } from "@nodeyard/config";
import { readReleaseVersion } from "@nodeyard/config/release";
import { KubeconfigError } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import { access } from "./access/command.ts";
import { defineCommand, defineCommandGroup } from "./command.ts";
import { demo } from "./demo.ts";
import { explain } from "./explain/command.ts";
import { manifests } from "./manifests/command.ts";
import { status } from "./status/command.ts";
import { print } from "./terminal.ts";
import { validate } from "./validate/command.ts";

const version = defineCommand({ summary: "Print the version.", options: {}, run: () => print(readReleaseVersion()) });
const nodeyard = defineCommandGroup("nodeyard gives a Kubernetes cluster its nodes.", {
  status,
  explain,
  access,
  validate,
  manifests,
  demo,
  version,
});

// A reader such as head may leave early.
process.stdout.on("error", () => process.exit());
try {
  const name = basename(process.argv[1] ?? "").startsWith("kubectl-") ? "kubectl nodeyard" : "nodeyard";
  const args = process.argv.slice(2);
  const code = await nodeyard.run(args.join() === "--version" ? ["version"] : args, name);
  if (code) process.exitCode = code;
} catch (error) {
  process.stderr.write(`${getErrorMessage(error)}\n`);
  process.exitCode = error instanceof UsageError || error instanceof KubeconfigError ? 2 : 1;
}
// Exiting drops what a pipe has not taken yet.
process.stdout.write("", () => process.exit());
