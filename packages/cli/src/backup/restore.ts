// A restore: every member stages the backup, one commits it, and the sidecars do the rest.
import type { Client } from "@nodeyard/kube";
import {
  type BackupSummary,
  ConfigMaps,
  getErrorMessage,
  listEtcdMembers,
  MachineClaims,
  type ObjectRef,
  Pods,
  toKey,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { readClusterState } from "../hosted/find.ts";
import { type ClusterRef, type ClusterState, listPodWaits, listProblems } from "../hosted/state.ts";
import { type Progress, waitWithProgress } from "../hosted/wait.ts";
import { CommandError } from "../streams/exec.ts";
import { warn } from "../terminal.ts";
import {
  chooseRestoreId,
  formatSize,
  isRestored,
  listKubeconfigUsers,
  listStrandedClaims,
  listUnwritableMembers,
} from "./decisions.ts";
import { type BackupSource, commitRestore, hasRunningSidecar, stageBackup } from "./members.ts";

export interface Members {
  state: ClusterState;
  claimNamespace: string;
  pods: [ObjectRef, ...ObjectRef[]];
}

/** A restore into a new install comes straight after `helm install`. */
export function waitForMembers(client: Client, ref: ClusterRef, timeoutMs: number): Promise<Members> {
  const check = async (): Promise<Progress<Members>> => {
    const state = await readClusterState(client, ref);
    const { spec } = state.status;
    const names = listEtcdMembers(ref.name, spec?.etcdMembers ?? 0);
    const [first, ...others] = names.map((name) => ({ namespace: ref.namespace, name }));
    if (!spec || !first) return { waitingFor: ["Its status has no spec. Run helm upgrade to write it again."] };
    const running = state.etcdPods.filter(hasRunningSidecar).map(({ metadata }) => metadata.name);
    const missing = names.filter((name) => !running.includes(name));
    if (missing.length === 0) return { done: { state, claimNamespace: spec.claimNamespace, pods: [first, ...others] } };
    return { waitingFor: [...missing.map((name) => `${name}: Its sidecar is not running.`), ...listPodWaits(state)] };
  };
  const advice = "Nothing was restored, because every member must have the backup.";
  return waitWithProgress(`the etcd pods of ${toKey(ref)}`, check, { timeoutMs, advice });
}

export async function restoreCluster(
  client: Client,
  members: Members,
  source: BackupSource,
  timeoutMs: number,
): Promise<BackupSummary> {
  const { state: ref, pods } = members;
  const [first, ...others] = pods;
  const restoreId = chooseRestoreId((await readClusterState(client, ref)).status, Date.now());
  const stage = (pod: ObjectRef): Promise<BackupSummary> => {
    warn(`Sending the backup (${formatSize(source.bytes)}) to ${pod.name}.`);
    return stageBackup(client, pod, restoreId, source).catch((error: unknown) => {
      throw new Error(`${getErrorMessage(error)}\nNothing was restored.`);
    });
  };
  const summary = await stage(first);
  for (const pod of others) await stage(pod);
  await checkMachines(client, members, summary);

  const before = await readClusterState(client, ref);
  await commitRestore(client, first, restoreId).catch((error: unknown) => {
    if (error instanceof CommandError) throw error;
    throw new Error(`${getErrorMessage(error)}\nThe restore may have begun all the same. See nodeyard status.`);
  });
  await recordClusterId(client, ref, summary);
  warn("The restore has begun, and goes on even if you stop this command.");
  await waitForRestore(client, before, restoreId, timeoutMs);
  await refreshKubeconfigs(client, ref, restoreId);
  return summary;
}

async function checkMachines(
  client: Client,
  { state, claimNamespace: namespace }: Members,
  { clusterId }: BackupSummary,
): Promise<void> {
  const stranded = listStrandedClaims(await listIfServed(client, MachineClaims, { namespace }), state.name, clusterId);
  if (stranded.length === 0) return;
  const cause = clusterId ? "is of another cluster than the one" : "does not say whether it is of the cluster";
  throw new Error(
    `The backup ${cause} that these machines joined, so they would be stranded: ${stranded.join(", ")}. Nothing was restored. Empty the pools, or delete those MachineClaims in the namespace ${namespace}, and try again.`,
  );
}

function waitForRestore(client: Client, before: ClusterState, restoreId: number, timeoutMs: number): Promise<void> {
  const check = async (): Promise<Progress<undefined>> => {
    const state = await readClusterState(client, before);
    const reasons = [...listPodWaits(state), ...listProblems(state)];
    if (isRestored(state, restoreId, before)) {
      const waits = listUnwritableMembers(state, restoreId).map((name) => `${name}: It does not take writes yet.`);
      return waits.length === 0 ? { done: undefined } : { waitingFor: [...waits, ...reasons] };
    }
    return { waitingFor: reasons.length > 0 ? reasons : ["No control plane pod is Ready with the restored data yet."] };
  };
  const advice = "The restore goes on by itself. nodeyard status shows how far it is.";
  return waitWithProgress(`the restored cluster ${toKey(before)}`, check, { timeoutMs, advice });
}

/** A backup can have another CA. A kubelet updates a mounted Secret about once a minute, or when its pod changes. */
async function refreshKubeconfigs(client: Client, { namespace, name }: ClusterRef, restoreId: number): Promise<void> {
  const annotations = { "nodeyard.dev/restore-id": String(restoreId) };
  try {
    for (const { metadata } of listKubeconfigUsers(await client.list(Pods, { namespace }), name))
      await client.patch(Pods, metadata, { metadata: { annotations } });
  } catch (error) {
    warn(`Machines may come a minute or two late, because a pod could not be annotated: ${getErrorMessage(error)}`);
  }
}

/** cloud-controller refuses any cluster but the recorded one. With no record, it could still record the one that is replaced. */
async function recordClusterId(client: Client, ref: ClusterRef, { clusterId }: BackupSummary): Promise<void> {
  const record = { namespace: ref.namespace, name: `cloud-controller-${ref.name}-tenant` };
  try {
    if (!clusterId || (await client.get(ConfigMaps, record))?.data?.cluster === clusterId) return;
    await client.apply(ConfigMaps, { metadata: record, data: { cluster: clusterId } });
  } catch (error) {
    throw new Error(
      `The restore has begun, but cloud-controller may refuse the restored cluster: ${getErrorMessage(error)}. If so, delete the ConfigMap ${toKey(record)}.`,
    );
  }
}
