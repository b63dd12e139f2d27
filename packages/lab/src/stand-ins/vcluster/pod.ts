import { createHash } from "node:crypto";
import type { Tenant } from "@nodeyard/config";
import { type ObjectRef, type Pod, VClusterAnnotation, VClusterLabel } from "@nodeyard/types";
import type { VClusterConfig } from "./config.ts";

/** vCluster's name for a tenant's pod on the host. */
export function getHostPodRef({ name, namespace }: ObjectRef, tenant: Tenant): Required<ObjectRef> {
  const whole = `${name}-x-${namespace}-x-${tenant.name}`;
  const digest = createHash("sha256").update(whole).digest("hex");
  const shortened = `${whole.slice(0, 52)}-${digest.slice(0, 10)}`.replaceAll(".-", "-");
  return { namespace: tenant.namespace, name: whole.length > 63 ? shortened : whole };
}

/** The host's copy of a pod, with vCluster's marks. Like vCluster, it passes `nodeName` on unchecked. It has no volumes. */
export function buildHostPod({ metadata, spec }: Pod, tenant: Tenant, config: VClusterConfig): Pod {
  const { name, namespace = "", uid = "", labels, annotations, ownerReferences } = metadata;
  const ownerKind = ownerReferences?.find(({ apiVersion }) => apiVersion === "apps/v1")?.kind;
  const { nodeName, nodeSelector, affinity, tolerations, restartPolicy, terminationGracePeriodSeconds } = spec ?? {};
  return {
    metadata: {
      ...getHostPodRef(metadata, tenant),
      labels: { ...labels, [VClusterLabel.managedBy]: tenant.name, "vcluster.loft.sh/namespace": namespace },
      annotations: {
        ...annotations,
        [VClusterAnnotation.objectName]: name,
        [VClusterAnnotation.objectNamespace]: namespace,
        [VClusterAnnotation.objectUid]: uid,
        ...(ownerKind && { [VClusterAnnotation.ownerSetKind]: ownerKind }),
      },
    },
    spec: {
      nodeName,
      ...(!config.hasScheduler && { nodeSelector: { ...nodeSelector, ...(!nodeName && config.labels) }, affinity }),
      tolerations,
      restartPolicy,
      terminationGracePeriodSeconds,
      automountServiceAccountToken: false,
      containers: spec?.containers.map((container) => ({ ...container, volumeMounts: undefined })) ?? [],
    },
  };
}
