import { UsageError } from "@nodeyard/config";
import type { Client } from "@nodeyard/kube";
import { toKey } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { CLUSTER_NAMESPACE_OPTION, findCluster, readClusterState } from "../hosted/find.ts";
import { type ClusterState, isPodReady, listNotReadyReasons } from "../hosted/state.ts";
import { catchInterrupt } from "../interrupt.ts";
import { formatTable } from "../status/table.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson, warn } from "../terminal.ts";
import { formatSize, type StoredBackup } from "./decisions.ts";
import { checkIsNew, saveBackup } from "./file.ts";
import { exportFreshBackup, findStoredBackup, listBackups } from "./members.ts";

export const backup = defineCommand({
  summary: "Save a hosted cluster's data and keys to a file, or list its stored backups.",
  operands: "NAME [FILE]",
  details: `Examples:
  nodeyard backup demo demo.backup.gz
  nodeyard backup demo --list`,
  options: {
    list: { help: "list the backups on etcd's volumes" },
    from: { value: "BACKUP", help: "save this one from --list (default: take a new one)" },
    ...CLUSTER_NAMESPACE_OPTION,
    ...OUTPUT_OPTION,
    ...CLUSTER_OPTIONS,
  },
  async run([name = "", file], options) {
    const isJson = isJsonOutput(options);
    if (!file === !options.list) throw new UsageError("Pass either a FILE to write, or --list.");
    if (options.from && !file) throw new UsageError("--from saves a backup. Pass a FILE, and no --list.");
    if (file) checkIsNew(file);
    const host = await connectToHost(options);
    const { client } = host;
    const state = await readClusterState(client, await findCluster(host, { name, namespace: options.namespace }));
    if (!file) {
      const backups = await listBackups(client, state);
      return isJson ? printJson(backups) : print(formatBackups(backups));
    }
    const source = options.from
      ? (await findStoredBackup(client, state, options.from)).read()
      : takeBackup(client, state);
    const bytes = await saveBackup(file, source, catchInterrupt());
    if (isJson) printJson({ file, bytes });
    else print(`Saved the cluster ${toKey(state)} to ${file} (${formatSize(bytes)}).`);
    warn("The file holds the cluster's CA keys and all its Secrets. Whoever reads it controls the cluster.");
  },
});

function takeBackup(client: Client, state: ClusterState): AsyncIterable<Buffer> {
  const member = state.etcdPods.find(isPodReady);
  if (member) return exportFreshBackup(client, member.metadata);
  const problem = `No etcd member of ${toKey(state)} is Ready, so no backup can be taken. --list and --from give the stored ones.`;
  throw new Error([problem, ...listNotReadyReasons(state)].join("\n  "));
}

function formatBackups(backups: StoredBackup[]): string {
  const rows = backups.map(({ name, time, version, bytes, members }) => ({
    BACKUP: name,
    TIME: time,
    VERSION: version,
    SIZE: formatSize(bytes),
    MEMBERS: members.join(", "),
  }));
  return formatTable(rows) || "No backup is stored. Set backups.schedule in the values to have some taken.";
}
