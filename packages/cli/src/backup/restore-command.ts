import { createInterface } from "node:readline/promises";
import { UsageError } from "@nodeyard/config";
import { toKey } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { CLUSTER_NAMESPACE_OPTION, findCluster } from "../hosted/find.ts";
import { parseTimeout } from "../hosted/wait.ts";
import { print, sanitize } from "../terminal.ts";
import { openBackupFile } from "./file.ts";
import { findStoredBackup } from "./members.ts";
import { restoreCluster, waitForMembers } from "./restore.ts";

export const restore = defineCommand({
  summary: "Replace a hosted cluster's data and keys with those of a backup.",
  operands: "NAME [FILE]",
  details: `All that was written to the cluster after the backup is lost.

Examples:
  nodeyard restore demo demo.backup.gz
  nodeyard restore demo --from BACKUP`,
  options: {
    from: { value: "BACKUP", help: "a stored backup, as nodeyard backup NAME --list names it" },
    yes: { short: "y", help: "do not ask" },
    timeout: { value: "TIME", help: "how long to wait for etcd's pods, and then for the cluster (default: 10m)" },
    ...CLUSTER_NAMESPACE_OPTION,
    ...CLUSTER_OPTIONS,
  },
  async run([name = "", file], options) {
    const { from = "" } = options;
    if (!file === !from) throw new UsageError("Pass either a backup's FILE, or --from BACKUP.");
    const timeoutMs = parseTimeout(options.timeout ?? "10m");
    const local = file ? await openBackupFile(file) : undefined;
    if (!options.yes && !process.stdin.isTTY)
      throw new UsageError("A restore discards all that is newer than the backup. Pass --yes to agree.");
    const host = await connectToHost(options);
    const ref = await findCluster(host, { name, namespace: options.namespace });
    const members = await waitForMembers(host.client, ref, timeoutMs);
    const source = local ?? (await findStoredBackup(host.client, members.state, from));
    if (!options.yes)
      await confirm(
        `Restore ${toKey(ref)} on the host "${host.context}" from ${file ?? from}, and lose all newer data?`,
      );
    const { time } = await restoreCluster(host.client, members, source, timeoutMs);
    print(sanitize(`The cluster ${toKey(ref)} is back at its state of ${time}.`));
  },
});

async function confirm(question: string): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close it without an answer.
  const answer = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve(""));
    terminal.question(`${sanitize(question)} [y/N] `).then(resolve, () => resolve(""));
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error("Nothing was restored.");
}
