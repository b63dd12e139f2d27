// The objects that hold a pool's spare capacity in the tenant.
import { buildNodePoolTemplate } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  API_VERSION,
  clusterScoped,
  type Deployment,
  getAmount,
  isConditionTrue,
  type KubeObject,
  type MachineClass,
  MachineClasses,
  type Node,
  NODE_POOL_LABEL,
  NodeLabel,
  type ObjectRef,
  type Pod,
  type PodSpec,
  type ResourceList,
  SPARE_LABEL,
  SPARE_NAMESPACE,
  SPARE_PRIORITY_CLASS,
  sumResources,
  type Taint,
} from "@nodeyard/types";

export const DEFAULT_PAUSE_IMAGE = "registry.k8s.io/pause:3.10";
const PAUSE_IMAGE = /^[\w.:/-]{1,200}\/(mirrored-)?pause:[\w.-]{1,50}$/;
/** Enough for the runtime to start the container. A quota may demand limits. */
const MIN_LIMITS = { cpu: "100m", memory: "64Mi" };

type PriorityClass = KubeObject & { value: number; preemptionPolicy: string; description: string };

export const PriorityClasses = clusterScoped<PriorityClass>("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");

export const PRIORITY_CLASS: PriorityClass = {
  metadata: { name: SPARE_PRIORITY_CLASS },
  value: -(2 ** 31),
  preemptionPolicy: "Never",
  description: "For the placeholders that hold spare capacity. Any other pod preempts them.",
};

/**
 * For whole nodes. It must not repel workloads too: after preempting a pod for its anti-affinity alone,
 * kube-scheduler 1.34 leaves the preemptor pending for up to five minutes.
 */
const ONE_PER_NODE: PodSpec["affinity"] = {
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      {
        topologyKey: NodeLabel.hostname,
        labelSelector: { matchExpressions: [{ key: SPARE_LABEL, operator: "Exists" }] },
      },
    ],
  },
};

export function getDeploymentRef(poolName: string): Required<ObjectRef> {
  return { namespace: SPARE_NAMESPACE, name: `nodeyard-spare-${poolName}` };
}

/** Those that stay on the pool's nodes. A placeholder waits for a start-up taint to go, as any pod does. */
export function listPoolTaints(pool: Pool, joinTaints: Taint[]): Taint[] {
  return buildNodePoolTemplate(pool, joinTaints).spec.template.spec.taints ?? [];
}

interface DeploymentOptions {
  replicas: number;
  image: string;
  joinTaints: Taint[];
  size: ResourceList;
  owner: MachineClass;
}

export function buildDeployment(pool: Pool, options: DeploymentOptions): Deployment {
  const { replicas, image, joinTaints, size, owner } = options;
  const labels = { [SPARE_LABEL]: pool.name };
  const { name, uid = "" } = owner.metadata;
  const spec: PodSpec = {
    priorityClassName: SPARE_PRIORITY_CLASS,
    // The API server then refuses the pod if the class has been made anew with another value.
    priority: PRIORITY_CLASS.value,
    terminationGracePeriodSeconds: 0,
    nodeSelector: { [NODE_POOL_LABEL]: pool.name },
    tolerations: listPoolTaints(pool, joinTaints).map(({ key, effect }) => ({ key, operator: "Exists", effect })),
    affinity: pool.spare?.resources ? undefined : ONE_PER_NODE,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    securityContext: { runAsNonRoot: true, runAsUser: 65_535, seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name: "placeholder",
        image,
        // A pod holds its capacity from the moment that it has a node, so a missing image costs nothing.
        imagePullPolicy: "Never",
        resources: buildResources(size),
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
      },
    ],
  };
  return {
    metadata: {
      ...getDeploymentRef(pool.name),
      labels,
      ownerReferences: [{ apiVersion: API_VERSION, kind: MachineClasses.kind, name, uid }],
    },
    spec: {
      replicas,
      paused: false,
      revisionHistoryLimit: 0,
      // A rolling update would launch machines for its extra pods.
      strategy: { type: "Recreate" },
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec },
    },
  };
}

/** Both name cpu and memory, so that no LimitRange fills them in. */
function buildResources(size: ResourceList): Record<"requests" | "limits", Record<string, string>> {
  const requests = sumResources([{ cpu: 0, memory: 0 }, size]);
  const raised = Object.entries(MIN_LIMITS).filter(([name]) => getAmount(requests, name) < getAmount(MIN_LIMITS, name));
  return { requests, limits: { ...requests, ...Object.fromEntries(raised) } };
}

/** While one runs, the image stays, or nodes with different images would have it change back and forth. */
export function needsOtherImage(placed: Pod[]): boolean {
  return placed.length > 0 && !placed.some((pod) => isConditionTrue(pod, "Ready"));
}

/** The image of its pods' sandboxes, which a node has also without a registry. The tenant writes this list. */
export function findPauseImage({ status }: Node, preferred: (string | undefined)[]): string | undefined {
  const names = (status?.images ?? []).flatMap((image) => image.names ?? []);
  return preferred.find((name) => name && names.includes(name)) ?? names.find((name) => PAUSE_IMAGE.test(name));
}
