import { basename } from "node:path";
import { readReleaseVersion } from "@nodeyard/config/release";
import { access } from "./access/command.ts";
import { backup } from "./backup/command.ts";
import { restore } from "./backup/restore-command.ts";
import { defineCommand, defineCommandGroup, type Invocation } from "./command.ts";
import { connect } from "./connect/command.ts";
import { demo } from "./demo.ts";
import { explain } from "./explain/command.ts";
import { logs } from "./logs/command.ts";
import { manifests } from "./manifests/command.ts";
import { plan } from "./plan/command.ts";
import { status } from "./status/command.ts";
import { print } from "./terminal.ts";
import { usage } from "./usage/command.ts";
import { validate } from "./validate/command.ts";

const version = defineCommand({ summary: "Print the version.", options: {}, run: () => print(readReleaseVersion()) });

const nodeyard = defineCommandGroup("nodeyard gives a Kubernetes cluster its nodes.", {
  status,
  explain,
  logs,
  plan,
  usage,
  connect,
  backup,
  restore,
  access,
  validate,
  manifests,
  demo,
  version,
});

/** `program` is the path by which the command was started. kubectl starts a plugin as kubectl-NAME. */
export function parseCommandLine(program: string, args: string[]): Invocation {
  const name = basename(program).startsWith("kubectl-") ? "kubectl nodeyard" : "nodeyard";
  return nodeyard.parse(args.join() === "--version" ? ["version"] : args, name);
}
