import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { listEtcdMembers, type TenantClusterStatus } from "@nodeyard/types";
import { findRefusedChange } from "../sidecar/changes.ts";
import type { ClusterRecord } from "../sidecar/record.ts";
import type { Started, Wait } from "../sidecar/sidecar.ts";

/** The backup of an earlier try at the same upgrade is too old after this. */
const BACKUP_MAX_AGE_MS = 10 * 60_000;

type Config = Pick<ControlPlaneSidecarConfig, "name" | "version" | "network" | "etcdMembers">;

export function checkChange(
  config: Config,
  record: Pick<ClusterRecord, "cluster" | "etcd">,
  status: TenantClusterStatus,
): string | undefined {
  return findRefusedChange(record, { ...config, networking: config.network }, status.cluster?.oldestKubelet);
}

/** Undefined if the control plane may start. `request` is a backup to ask for. */
export function findStartBlocker(
  config: Config,
  record: Pick<ClusterRecord, "cluster" | "etcd"> & { start: Started },
  status: TenantClusterStatus,
  now: number,
): (Wait & { request?: TenantClusterStatus["backupRequest"] }) | undefined {
  const refusal = checkChange(config, record, status);
  if (refusal) return { message: refusal, isRefusal: true };

  const members = listEtcdMembers(config.name, config.etcdMembers)
    .flatMap((name) => status.pods[name] ?? [])
    .filter(({ started }) => started?.keys === record.start.keys && started.restoreId === record.start.restoreId);
  if (members.length <= config.etcdMembers / 2) return { message: "Waiting for etcd to start." };

  const { version } = config;
  if ((record.cluster.version ?? version) === version) return undefined;
  const request = status.backupRequest?.version === version ? status.backupRequest : undefined;
  const isServed = !!request && members.some(({ backupRequest }) => backupRequest === request.id);
  if (isServed && now - Date.parse(request.id) < BACKUP_MAX_AGE_MS) return undefined;
  const message = `Waiting for a backup before the upgrade to ${version}.`;
  return request && !isServed ? { message } : { message, request: { id: new Date(now).toISOString(), version } };
}
