// A restore is staged on every member, where it may fail at no cost. One write to the Secret then commits it.
import { execFile } from "node:child_process";
import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import type { EtcdSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { type Client, retryOnConflict } from "@nodeyard/kube";
import {
  ConfigMaps,
  getTenantClusterNames,
  listEtcdMembers,
  parseTenantClusterStatus,
  type Secret,
  Secrets,
} from "@nodeyard/types";
import type { EtcdClient } from "../etcd/client.ts";
import { getPeerUrl } from "../etcd/rejoin.ts";
import { type DataVolume, HEADER_FILE } from "../etcd/volume.ts";
import { readIfPresent, writeAtomically } from "../pki/files.ts";
import { computeFingerprint } from "../pki/keys.ts";
import { findIncompatibility } from "../sidecar/changes.ts";
import {
  buildRecordSecret,
  type ClusterRecord,
  type ClusterRef,
  fetchRecordSecret,
  parseRecord,
} from "../sidecar/record.ts";
import { type BackupHeader, headerSchema, readBackup } from "./format.ts";
import { type BackupStore, formatBackupName } from "./store.ts";

export interface RestoreContext {
  host: Client;
  ref: ClusterRef;
  podName: string;
  config: EtcdSidecarConfig;
  etcd: EtcdClient;
  volume: DataVolume;
  store: BackupStore;
}

const MIN_BUMP = 1e9;

/**
 * A watcher must find its revision compacted, and not yet to come. A fixed bump would repeat revisions when one backup is
 * restored twice, so they go on from the restore's time in microseconds.
 */
export function computeRevisionBump(restoreId: number, revision: number): number {
  return Math.max(MIN_BUMP, restoreId * 1000 - revision);
}

export async function stageRestore(
  context: RestoreContext,
  id: number,
  input: AsyncIterable<Buffer>,
): Promise<BackupHeader> {
  const { host, ref, etcd, volume, store } = context;
  const status = await host.get(ConfigMaps, { ...ref, name: getTenantClusterNames(ref.name).status });
  const { spec } = parseTenantClusterStatus(status);
  const current = await fetchReplaceable(host, ref);
  const file = join(store.directory, "restore.partial");
  try {
    const header = await readBackup(input, async (found, snapshot) => {
      const refusal = spec && findIncompatibility("The backup", found.cluster, spec);
      if (refusal) throw new Error(refusal);
      await pipeline(snapshot, createWriteStream(file, { mode: 0o600 }));
      return found;
    });
    await volume.clearStaged(current.record?.etcd.restoreId);
    await unpack(context, id, file, header);
    // What the restore replaces. If etcd is down, its folder is kept instead.
    const isUp = await etcd.call("maintenance/status").then(
      () => true,
      () => false,
    );
    if (isUp && current.record?.cluster.version)
      await store.save(formatBackupName(id, "before-restore"), current.record, etcd.readSnapshot());
    return header;
  } finally {
    await rm(file, { force: true });
  }
}

async function unpack(
  { podName, config, volume }: RestoreContext,
  id: number,
  file: string,
  header: BackupHeader,
): Promise<void> {
  const run = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)("etcdutl", ["snapshot", ...args])).stdout;
  const { revision } = JSON.parse(await run("status", file, "--write-out=json")) as { revision: number };
  const members = listEtcdMembers(config.name, config.etcdMembers);
  const partial = `${volume.getStagedPath(id)}.partial`;
  await run(
    "restore",
    file,
    `--data-dir=${partial}`,
    `--name=${podName}`,
    `--initial-advertise-peer-urls=${getPeerUrl(podName)}`,
    `--initial-cluster=${members.map((name) => `${name}=${getPeerUrl(name)}`).join()}`,
    // A member that has not been restored yet is of another cluster.
    `--initial-cluster-token=restore-${id}`,
    `--bump-revision=${computeRevisionBump(id, revision)}`,
    "--mark-compacted",
  );
  await volume.setOwner({ keys: computeFingerprint(header.keys), restoreId: id }, partial);
  await writeAtomically(join(partial, HEADER_FILE), JSON.stringify(header));
  await rename(partial, volume.getStagedPath(id));
}

export function commitRestore({ host, ref, config, volume }: RestoreContext, id: number): Promise<void> {
  return retryOnConflict(async () => {
    const { secret, record } = await fetchReplaceable(host, ref);
    if (record?.etcd.restoreId === id) return;
    const text = await readIfPresent(join(volume.getStagedPath(id), HEADER_FILE));
    if (!text || (record?.etcd.restoreId ?? 0) > id)
      throw new Error("Another restore has begun since. Run this one again.");
    const { keys, cluster } = headerSchema.parse(JSON.parse(text));
    // The nodes of today may have joined through a newer host.
    const hosts = [...new Set([...(record?.cluster.hosts ?? []), ...(cluster.hosts ?? [])])];
    const etcd = { members: config.etcdMembers, restoreId: id };
    const next = buildRecordSecret(ref, { keys, cluster: { ...cluster, hosts }, etcd, hasFormed: true });
    await (secret ? host.update(Secrets, { ...secret, data: next.data }) : host.create(Secrets, next));
  });
}

/** A restore is the fix for a Secret that is missing or damaged. */
async function fetchReplaceable(host: Client, ref: ClusterRef): Promise<{ secret?: Secret; record?: ClusterRecord }> {
  const secret = await fetchRecordSecret(host, ref);
  try {
    return { secret, record: secret && parseRecord(secret) };
  } catch {
    return { secret };
  }
}
