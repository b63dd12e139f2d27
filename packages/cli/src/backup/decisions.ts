import {
  type BackupSummary,
  ClaimAnnotation,
  groupBy,
  listEtcdMembers,
  type MachineClaim,
  type Pod,
  type TenantClusterStatus,
} from "@nodeyard/types";
import { type ClusterState, isPodReady } from "../hosted/state.ts";

export interface StoredBackup extends BackupSummary {
  /** The etcd pods whose volumes have it. */
  members: string[];
}

/** Oldest first. Backups of one name may differ between members, so the first member's is described. */
export function mergeBackupLists(lists: { member: string; backups: BackupSummary[] }[]): StoredBackup[] {
  const copies = lists.flatMap(({ member, backups }) => backups.map((backup) => ({ member, backup })));
  return [...groupBy(copies, ({ backup }) => backup.name).values()]
    .flatMap((same) => (same[0] ? { ...same[0].backup, members: same.map(({ member }) => member) } : []))
    .sort((a, b) => a.time.localeCompare(b.time));
}

/** It exceeds every earlier one, even if this computer's clock is behind. */
export function chooseRestoreId({ cluster, pods }: TenantClusterStatus, nowMs: number): number {
  const earlier = [cluster, ...Object.values(pods).map(({ started }) => started)];
  return Math.max(nowMs, ...earlier.map((report) => (report?.restoreId ?? 0) + 1));
}

/** The tenant's machines that joined another cluster than the backup's. Its shim would never drain or delete them. */
export function listStrandedClaims(claims: MachineClaim[], tenant: string, clusterId: string | undefined): string[] {
  return claims
    .filter(({ spec }) => spec.tenant === tenant)
    .filter(({ metadata }) => (metadata.annotations?.[ClaimAnnotation.cluster] ?? clusterId) !== clusterId)
    .map(({ metadata }) => metadata.name);
}

/** A backup of a full etcd holds its size and its alarm, and any member that is full stops all writes. */
export function listUnwritableMembers({ name, status }: ClusterState, restoreId: number): string[] {
  return listEtcdMembers(name, status.spec?.etcdMembers ?? 0).filter((member) => {
    const { started, hasSpace } = status.pods[member] ?? {};
    return !hasSpace || (started?.restoreId ?? 0) < restoreId;
  });
}

/** `before` is from just before the commit. A pod that ran then stays Ready for a moment, with the old data. */
export function isRestored(state: ClusterState, restoreId: number, before: ClusterState): boolean {
  const old = before.controlPlanePods.filter(({ status }) => status?.phase === "Running");
  return (
    (state.status.cluster?.restoreId ?? 0) >= restoreId &&
    state.controlPlanePods.some((pod) => isPodReady(pod) && !old.some((each) => each.metadata.uid === pod.metadata.uid))
  );
}

/** The pods of the shim and cloud-controller, which mount a kubeconfig that the sidecar writes. */
export function listKubeconfigUsers(pods: Pod[], release: string): Pod[] {
  const secrets = [`${release}-karpenter-shim`, `${release}-cloud-controller`];
  return pods.filter(({ spec }) => spec?.volumes?.some(({ secret }) => secrets.includes(secret?.secretName ?? "")));
}

export function formatSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}
