// `main.js backup ...`, which `nodeyard backup` and `nodeyard restore` run in an etcd pod's sidecar.
import { pipeline } from "node:stream/promises";
import { loadConfig } from "@nodeyard/config";
import { etcdSidecarSchema } from "@nodeyard/config/tenant-cluster";
import { Client, fromServiceAccount, readPodNamespace } from "@nodeyard/kube";
import { createLogger } from "@nodeyard/service";
import { getErrorMessage } from "@nodeyard/types";
import { EtcdClient } from "../etcd/client.ts";
import { DataVolume } from "../etcd/volume.ts";
import { fetchRecord } from "../sidecar/record.ts";
import { writeBackup } from "./format.ts";
import { commitRestore, type RestoreContext, stageRestore } from "./restore.ts";
import { BackupStore, summarize } from "./store.ts";

const CONFIG_FILE = "/etc/nodeyard/config.yaml";
const USAGE = "Usage: backup list | export [NAME] | stage ID BYTES | commit ID";

/** Resolves with the exit status. */
export async function runBackupCommand(args: string[]): Promise<number> {
  let host: Client | undefined;
  try {
    const config = loadConfig(CONFIG_FILE, { schema: etcdSidecarSchema });
    // Its standard output is the backup.
    host = await Client.connect(fromServiceAccount(), {
      name: "nodeyard-backup",
      log: createLogger("backup", "error", 2),
    });
    const ref = { name: config.name, namespace: readPodNamespace() ?? "" };
    const podName = process.env.POD_NAME ?? "";
    await run(
      { host, ref, podName, config, etcd: new EtcdClient(), volume: new DataVolume(), store: new BackupStore() },
      args,
    );
    return 0;
  } catch (error) {
    process.stderr.write(`${getErrorMessage(error)}\n`);
    return 1;
  } finally {
    host?.close();
    process.stdin.destroy();
  }
}

async function run(context: RestoreContext, [command, first, second]: string[]): Promise<unknown> {
  const print = (value: unknown): boolean => process.stdout.write(`${JSON.stringify(value)}\n`);
  switch (command) {
    case "list":
      return print(await context.store.list());
    case "export":
      return first ? pipeline(await context.store.open(first), process.stdout) : exportFresh(context);
    case "stage": {
      const bytes = parseCount(second);
      const header = await stageRestore(context, parseCount(first), readBytes(process.stdin, bytes));
      return print(summarize("staged", header, bytes));
    }
    case "commit":
      return commitRestore(context, parseCount(first));
    default:
      throw new Error(USAGE);
  }
}

async function exportFresh({ host, ref, etcd }: RestoreContext): Promise<void> {
  const record = await fetchRecord(host, ref);
  if (!record?.cluster.version) throw new Error("The cluster has not started yet, so there is nothing to back up.");
  await etcd.catchUp();
  await writeBackup(record, etcd.readSnapshot(), process.stdout);
}

function parseCount(text = ""): number {
  if (!/^\d{1,15}$/.test(text)) throw new Error(USAGE);
  return Number(text);
}

/** Older protocols of `exec` cannot close the standard input. */
async function* readBytes(input: AsyncIterable<Buffer>, count: number): AsyncGenerator<Buffer> {
  let remaining = count;
  if (remaining === 0) return;
  for await (const chunk of input) {
    yield chunk;
    if ((remaining -= chunk.length) <= 0) return;
  }
}
