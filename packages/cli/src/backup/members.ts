// The backup commands of etcd's sidecars.
import { json, text } from "node:stream/consumers";
import { UsageError } from "@nodeyard/config";
import type { Client } from "@nodeyard/kube";
import { type BackupSummary, getErrorMessage, isDeleting, type ObjectRef, type Pod, toKey } from "@nodeyard/types";
import { type ClusterState, listNotReadyReasons } from "../hosted/state.ts";
import { streamExec } from "../streams/exec.ts";
import { sanitize, warn } from "../terminal.ts";
import { mergeBackupLists, type StoredBackup } from "./decisions.ts";

/** A backup that can be read once for each member. */
export interface BackupSource {
  bytes: number;
  read(): AsyncIterable<Buffer>;
}

const CONTAINER = "sidecar";

/** It runs also while its pod is in Init. */
export function hasRunningSidecar(pod: Pod): boolean {
  const sidecar = pod.status?.initContainerStatuses?.find(({ name }) => name === CONTAINER);
  return !!sidecar?.state?.running && !isDeleting(pod);
}

function runSidecar(
  client: Client,
  pod: ObjectRef,
  args: string[],
  stdin?: AsyncIterable<Buffer>,
): AsyncIterable<Buffer> {
  return streamExec(client, { pod, container: CONTAINER, command: ["node", "/app/main.js", "backup", ...args], stdin });
}

/** A member that cannot be asked is a warning, unless none can. */
export async function listBackups(client: Client, state: ClusterState): Promise<StoredBackup[]> {
  const members = state.etcdPods.filter(hasRunningSidecar).map(({ metadata }) => metadata);
  if (members.length === 0)
    throw new Error([`No etcd pod of ${toKey(state)} runs its sidecar.`, ...listNotReadyReasons(state)].join("\n  "));
  const results = await Promise.allSettled(
    members.map(async (pod) => ({
      member: pod.name,
      backups: (await json(runSidecar(client, pod, ["list"]))) as BackupSummary[],
    })),
  );
  const lists = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  const failures = results.flatMap((result) => (result.status === "rejected" ? getErrorMessage(result.reason) : []));
  if (lists.length === 0) throw new Error(failures[0]);
  for (const failure of failures) warn(sanitize(failure));
  const count = state.status.spec?.etcdMembers ?? 0;
  if (lists.length < count)
    warn(`Only ${lists.length} of ${count} etcd members answered, so there may be more backups.`);
  return mergeBackupLists(lists);
}

export function exportFreshBackup(client: Client, member: ObjectRef): AsyncIterable<Buffer> {
  return runSidecar(client, member, ["export"]);
}

export async function findStoredBackup(client: Client, state: ClusterState, name: string): Promise<BackupSource> {
  const backup = (await listBackups(client, state)).find((each) => each.name === name);
  const [member] = backup?.members ?? [];
  if (!backup || !member)
    throw new UsageError(
      `The cluster ${toKey(state)} has no backup "${name}". See nodeyard backup ${state.name} --list.`,
    );
  const pod = { namespace: state.namespace, name: member };
  return { bytes: backup.bytes, read: () => runSidecar(client, pod, ["export", name]) };
}

export async function stageBackup(
  client: Client,
  member: ObjectRef,
  restoreId: number,
  source: BackupSource,
): Promise<BackupSummary> {
  const args = ["stage", String(restoreId), String(source.bytes)];
  return (await json(runSidecar(client, member, args, readExactly(source)))) as BackupSummary;
}

/** The sidecar would wait for ever for bytes that do not come. */
export async function* readExactly(source: BackupSource): AsyncGenerator<Buffer> {
  let count = 0;
  for await (const chunk of source.read()) {
    count += chunk.length;
    if (count > source.bytes) break;
    yield chunk;
  }
  if (count !== source.bytes)
    throw new Error(`The backup no longer has ${source.bytes} bytes. Check that nothing writes to it, and try again.`);
}

export async function commitRestore(client: Client, member: ObjectRef, restoreId: number): Promise<void> {
  await text(runSidecar(client, member, ["commit", String(restoreId)]));
}
