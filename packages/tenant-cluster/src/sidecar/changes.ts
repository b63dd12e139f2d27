// What cannot be done to a cluster that has data. Helm's hook, a new pod and a restore all ask here.
import type { ClusterNetworking } from "@nodeyard/types";
import type { ClusterRecord, StoredCluster } from "./record.ts";

export interface WantedCluster {
  version: string;
  networking: ClusterNetworking;
}

/** Kubernetes lets a kubelet be this many minor versions behind. */
const MAX_KUBELET_SKEW = 3;

const NETWORK_KEYS = {
  podCIDR: "networking.podCIDR",
  serviceCIDR: "networking.serviceCIDR",
  clusterDomain: "networking.advanced.clusterDomain",
} as const;

export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

function getMinor(version: string): number {
  return Number(version.split(".")[1]);
}

/** `subject` names what holds the data, such as "The cluster". */
export function findIncompatibility(subject: string, stored: StoredCluster, wanted: WantedCluster): string | undefined {
  const { version, networking } = stored;
  const setting = "controlPlane.distro.k8s.version";
  if (version && compareVersions(wanted.version, version) < 0)
    return `${subject} is at Kubernetes ${version}, and ${wanted.version} would be a downgrade. Set ${setting} to ${version}.`;
  if (version && getMinor(wanted.version) > getMinor(version) + 1)
    return `${subject} is at Kubernetes ${version}, and ${wanted.version} would skip a minor version. Set ${setting} to a release of 1.${getMinor(version) + 1} first.`;
  for (const key of Object.keys(NETWORK_KEYS) as (keyof ClusterNetworking)[]) {
    if (networking && networking[key] !== wanted.networking[key])
      return `${subject} was made with ${NETWORK_KEYS[key]} ${networking[key]}, which cannot change. Set it to that.`;
  }
  return undefined;
}

export function findResize(record: Pick<ClusterRecord, "etcd">, members: number): string | undefined {
  return record.etcd.members === members
    ? undefined
    : `etcd's highAvailability.replicas was ${record.etcd.members} when the cluster was made, and cannot change to ${members}. Set it back. To change it, restore a backup into a new install.`;
}

export function findRefusedChange(
  record: Pick<ClusterRecord, "cluster" | "etcd">,
  wanted: WantedCluster & { etcdMembers: number },
  oldestKubelet?: string,
): string | undefined {
  const refusal = findIncompatibility("The cluster", record.cluster, wanted) ?? findResize(record, wanted.etcdMembers);
  if (refusal || !oldestKubelet) return refusal;
  // A node that is too old already must not keep the same version from starting again.
  const isNewMinor = getMinor(wanted.version) > getMinor(record.cluster.version ?? wanted.version);
  return isNewMinor && getMinor(wanted.version) - getMinor(oldestKubelet) > MAX_KUBELET_SKEW
    ? `A node has kubelet ${oldestKubelet}, which is too old for Kubernetes ${wanted.version}. Replace or delete it first.`
    : undefined;
}
