import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline/promises";
import { readText, UsageError } from "@nodeyard/config";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand, defineCommandGroup } from "../command.ts";
import { connect } from "../connection.ts";
import { applyStyle, isJsonOutput, OUTPUT_OPTION, print, printJson, sanitize, warn } from "../terminal.ts";
import type { Files } from "./addons.ts";
import { formatChanges, planChanges } from "./changes.ts";
import { checkSnapshots, findNewFindings } from "./checks.ts";
import { formatFindings } from "./finding.ts";
import { describeLiveVersions } from "./live-versions.ts";
import { readLiveState } from "./live.ts";
import { writeChanges } from "./push.ts";
import { renderHelmChart } from "./render.ts";
import type { ServerAccess } from "./server-address.ts";
import { Server } from "./server.ts";
import type { Snapshot } from "./snapshot.ts";

const ACCESS_OPTIONS = {
  sudo: { help: "use sudo on the servers, which must ask for no password" },
  "ssh-config": { value: "FILE", help: "use it instead of ~/.ssh/config" },
} as const;

const SERVER_HELP =
  "A SERVER is a folder, or ssh://[USER@]HOST[:PORT][/FOLDER]. The default folder is RKE2's, else that of k3s.";

const render = defineCommand({
  summary: "Write a HelmChart that has one of nodeyard's charts inside it, and a Secret with its values.",
  operands: "CHART",
  details: `Example:
  nodeyard manifests render cloud-controller -n cloud --set image.registry=REGISTRY --output-dir manifests`,
  options: {
    name: { value: "NAME", help: "the name of the release and its file (default: the chart's)" },
    namespace: { value: "NAME", short: "n", help: "the release's namespace (default: nodeyard)" },
    values: { value: "FILE", short: "f", repeats: true, help: "the chart's values; later files win" },
    set: { value: "KEY=VALUE", repeats: true, help: "one value, which wins over the files" },
    "failure-policy": {
      value: "POLICY",
      help: "after a failed install or upgrade: abort (default), or retry, which servers support from July 2026 on",
    },
    "output-dir": { value: "FOLDER", help: "write NAME.yaml there (default: standard output)" },
  },
  run([chart = ""], options) {
    const { name = chart, namespace = "nodeyard", values: files = [], set: settings = [] } = options;
    const { "failure-policy": failurePolicy = "abort", "output-dir": folder } = options;
    const text = renderHelmChart({ chart, name, namespace, failurePolicy, files, settings, readFile: readText });
    if (!folder) return void process.stdout.write(text);
    // The folder may be a server's own, where half a file would be applied.
    const [temporary, file] = [join(folder, `.${name}.yaml.${process.pid}`), join(folder, `${name}.yaml`)];
    mkdirSync(folder, { recursive: true });
    writeFileSync(temporary, text, { mode: 0o600 });
    renameSync(temporary, file);
    warn(`Wrote ${file}.`);
  },
});

const check = defineCommand({
  summary: "Find files that conflict between the servers.",
  operands: "SERVER...",
  details: `${SERVER_HELP}
With --kubeconfig or --context, it also says whose version of each such file is live, and which HelmCharts are stuck.
It exits with 0 if the servers agree, 1 on a finding, and 2 on bad use or if a server cannot be read.`,
  options: { ...ACCESS_OPTIONS, ...OUTPUT_OPTION, ...CLUSTER_OPTIONS },
  async run(names, options) {
    const isJson = isJsonOutput(options);
    const snapshots = await readSnapshots(parseServers(names, options));
    const live =
      options.kubeconfig || options.context
        ? await readLiveState((await connect(options)).client, snapshots)
        : undefined;
    const findings = [...checkSnapshots(snapshots, live?.charts), ...(live?.findings ?? [])];
    if (isJson) printJson({ servers: names, findings, live: live?.versions });
    else if (findings.length > 0)
      print(
        [formatFindings(findings), ...describeLiveVersions(live?.versions ?? [], findings).map(sanitize)].join("\n"),
      );
    else
      print(
        `${applyStyle("green", "The servers agree.")} Servers: ${names.length}. Files on each: ${snapshots[0]?.files.size}.`,
      );
    return findings.length > 0 ? 1 : 0;
  },
});

const push = defineCommand({
  summary: "Show the difference, and then write the same files to every server.",
  operands: "SOURCE SERVER...",
  details: `SOURCE is a file or a folder. Other files on the servers stay. It asks first, so without a terminal it needs --yes.\n${SERVER_HELP}`,
  options: {
    "dry-run": { help: "only show the difference" },
    yes: { short: "y", help: "do not ask" },
    force: { help: "write even if that adds a finding of `manifests check`" },
    ...ACCESS_OPTIONS,
  },
  async run([source = "", ...names], options) {
    const servers = parseServers(names, options);
    const [desired, snapshots] = await Promise.all([readSource(source), readSnapshots(servers)]);
    const changes = planChanges(snapshots, desired);
    if (changes.length === 0) return print("Every server has these files already.");
    print(formatChanges(changes));

    const added = findNewFindings(snapshots, desired);
    if (added.length > 0) print(`\n${formatFindings(added)}`);
    if (added.length > 0 && !options.force)
      throw new Error("Nothing was written, because of those findings. Fix them, or pass --force.");
    if (options["dry-run"]) return;
    if (!options.yes && !(await askToConfirm())) throw new Error("Nothing was written.");
    await writeChanges(servers, changes);
    print(`\nWritten. Every server now has these files, and applies them within 15 s.`);
  },
});

export const manifests = defineCommandGroup("Keep the manifests directories of RKE2 and k3s servers in sync.", {
  render,
  check,
  push,
});

function parseServers(names: string[], access: ServerAccess): Server[] {
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new UsageError(`${repeated} is named twice. Name each server once.`);
  return names.map((name) => new Server(name, access));
}

function readSnapshots(servers: Server[]): Promise<Snapshot[]> {
  return Promise.all(servers.map(async (server) => ({ server: server.name, files: await server.read() })));
}

async function readSource(source: string): Promise<Files> {
  const isFile = statSync(source, { throwIfNoEntry: false })?.isFile();
  if (isFile && !/^[^.].*\.(ya?ml|json|skip)$/i.test(basename(source)))
    throw new UsageError(
      `${source}: the servers would ignore it. Its name must end in .yaml, .yml or .json, and not start with a dot.`,
    );
  const files = isFile ? new Map([[basename(source), readFileSync(source)]]) : await new Server(source).read();
  if (files.size === 0) throw new UsageError(`${source}: has no .yaml, .yml or .json file. Check the path.`);
  return files;
}

async function askToConfirm(): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new UsageError("Nothing was written, because there is no terminal to ask on. Pass --yes to write this.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test((await terminal.question("\nWrite this? [y/N] ").finally(() => terminal.close())).trim());
}
