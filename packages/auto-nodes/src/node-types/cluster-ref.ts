import type { ClusterRef } from "@nodeyard/types";
import { PermanentFailure } from "./permanent-failure.ts";

/** What vCluster Platform calls the cluster in which it runs. */
const LOCAL_CLUSTER_NAMES = ["loft-cluster", "local-cluster", "local"];

export function checkClusterRef({ cluster = "local", kubeconfigSecretRef }: ClusterRef): void {
  if (kubeconfigSecretRef || LOCAL_CLUSTER_NAMES.includes(cluster)) return;
  throw new PermanentFailure(
    "InvalidTemplate",
    `clusterRef.cluster names ${cluster}, but has no kubeconfig. Add clusterRef.kubeconfigSecretRef, or remove it to use the host cluster.`,
  );
}
