// The host objects of a tenant cluster. Its chart, its sidecars and the command meet in them.
import { GROUP } from "./label-keys.ts";
import type { ConfigMap, Labels } from "./objects.ts";

/** On the status ConfigMap, and on all that an uninstall keeps. Its value is the release's name. */
export const TENANT_CLUSTER_LABEL = `${GROUP}/tenant-cluster`;

/** The API server's port in its pod. */
export const API_SERVER_PORT = 8443;

/** In the tenant. `nodeyard connect` asks for its tokens. */
export const ADMIN_ACCOUNT = { namespace: "kube-system", name: "nodeyard-admin" };

export interface TenantClusterNames {
  /** The Secret with the CAs. An uninstall keeps it. */
  keys: string;
  status: string;
  /** The Secret with an administrator's kubeconfig, under vCluster's name for it. */
  adminKubeconfig: string;
  controlPlanePods: Labels;
  etcdPods: Labels;
}

export function getTenantClusterNames(release: string): TenantClusterNames {
  const selectPods = (name: string): Labels => ({
    "app.kubernetes.io/name": name,
    "app.kubernetes.io/instance": release,
  });
  return {
    keys: `${release}-keys`,
    status: `${release}-status`,
    adminKubeconfig: `vc-${release}`,
    controlPlanePods: selectPods("tenant-control-plane"),
    etcdPods: selectPods("tenant-etcd"),
  };
}

/** The names of etcd's pods, which are also those of their Services. */
export function listEtcdMembers(release: string, count: number): string[] {
  return Array.from({ length: count }, (_, ordinal) => `${release}-etcd-${ordinal}`);
}

export interface ClusterNetworking {
  podCIDR: string;
  serviceCIDR: string;
  clusterDomain: string;
}

/** What the release asks for. Helm writes it. */
export interface ClusterSpec {
  /** Such as v1.34.3. */
  version: string;
  networking: ClusterNetworking;
  etcdMembers: number;
  claimNamespace: string;
}

/** What the leading sidecar of the control plane sees. It is stale while no such pod is Ready. */
export interface ClusterReport {
  /** What the API server says. */
  version?: string;
  /** host:port, as machines reach it. */
  endpoint?: string;
  /** The UID of the tenant's kube-system. */
  clusterId?: string;
  /** That of the last restore before this control plane started, or 0. */
  restoreId: number;
  /** The kubeconfigs and all that a join reads are in place. */
  isJoinable: boolean;
  oldestKubelet?: string;
  /** A message may quote the tenant. */
  problems: { reason: string; message: string }[];
}

/** What one pod's sidecar says of itself. It is stale if that pod is gone. */
export interface PodReport {
  /** Why it does not let its programs start, and the fix. */
  waitingFor?: string;
  /** The fingerprint of the keys, and the restore, with which it let them start. */
  started?: { keys: string; restoreId: number };
  /** The rest is an etcd member's. This is what needs the operator, such as a backup that fails. */
  problem?: string;
  /** At its last check, its file was below the quota, and no alarm was left. */
  hasSpace?: boolean;
  /** The last `backupRequest` that it has served. */
  backupRequest?: string;
  lastBackup?: string;
}

export interface TenantClusterStatus {
  spec?: ClusterSpec;
  cluster?: ClusterReport;
  /** A control plane that waits to upgrade asks the members for a backup. */
  backupRequest?: { id: string; version: string };
  /** By the pod's name. */
  pods: Record<string, PodReport>;
}

export const POD_REPORT_PREFIX = "pod.";

/** Each key of the ConfigMap holds JSON, and has one writer. */
export function parseTenantClusterStatus(configMap: ConfigMap | undefined): TenantClusterStatus {
  const status: Record<string, unknown> = {};
  const pods: Record<string, PodReport> = {};
  for (const [key, text] of Object.entries(configMap?.data ?? {})) {
    if (key.startsWith(POD_REPORT_PREFIX)) pods[key.slice(POD_REPORT_PREFIX.length)] = JSON.parse(text) as PodReport;
    else status[key] = JSON.parse(text);
  }
  return { ...status, pods };
}

/** A backup, without its keys. The sidecar's commands print it. */
export interface BackupSummary {
  /** Its file's name on a member's volume. */
  name: string;
  time: string;
  version?: string;
  clusterId?: string;
  bytes: number;
}
