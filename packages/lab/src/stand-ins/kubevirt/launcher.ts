import {
  buildOwnerReference,
  type InstanceSpec,
  LAUNCHER_LABELS,
  NodeLabel,
  type Pod,
  type PodSpec,
  SCHEDULABLE_LABEL,
  type VirtualMachineInstance,
  VirtualMachineInstances,
} from "@nodeyard/types";
import { BUSYBOX_IMAGE } from "../../tools/image.ts";
import { computeLauncherResources, hasConsoleLog, type LauncherContext } from "./containers.ts";
import { listClaimNames } from "./instance.ts";

export const CREATED_BY = "kubevirt.io/created-by";
export const CONSOLE_CONTAINER = "guest-console-log";

function buildPlacement(
  spec: InstanceSpec,
  { configuration }: LauncherContext,
): Pick<PodSpec, "nodeSelector" | "affinity"> {
  const { architecture = "", domain: { machine, cpu } = {} } = spec;
  const affinity = structuredClone(spec.affinity ?? {});
  const nodeSelector: Record<string, string> = {
    [SCHEDULABLE_LABEL]: "true",
    [NodeLabel.arch]: architecture,
    ...configuration.developerConfiguration?.nodeSelectors,
    ...spec.nodeSelector,
    [`machine-type.node.kubevirt.io/${machine?.type}`]: "true",
  };
  if (cpu?.model === "host-model") {
    const required = ((affinity.nodeAffinity ??= {}).requiredDuringSchedulingIgnoredDuringExecution ??= {
      nodeSelectorTerms: [{}],
    });
    const current = { key: "node-labeller.kubevirt.io/obsolete-host-model", operator: "DoesNotExist" };
    for (const term of required.nodeSelectorTerms) (term.matchExpressions ??= []).push(current);
  } else if (cpu?.model !== "host-passthrough") nodeSelector[`cpu-model.node.kubevirt.io/${cpu?.model}`] = "true";
  return { nodeSelector, affinity };
}

/** A pod that only sleeps, but asks the real scheduler for what the VM needs. With `sourceNode`, a migration's target. */
export function buildLauncher(instance: VirtualMachineInstance, context: LauncherContext, sourceNode?: string): Pod {
  const {
    spec,
    metadata: { namespace, name, labels, annotations, uid = "" },
  } = instance;
  const { nodeSelector, affinity = {} } = buildPlacement(spec, context);
  const own = { [CREATED_BY]: uid };
  // The one container has the name by which clients ask for a log.
  const container = hasConsoleLog(spec, context) ? CONSOLE_CONTAINER : "compute";
  if (sourceNode) {
    const term = { topologyKey: NodeLabel.hostname, labelSelector: { matchLabels: own } };
    (affinity.podAntiAffinity ??= {}).requiredDuringSchedulingIgnoredDuringExecution = [term];
  }
  return {
    metadata: {
      name: `virt-launcher-${name}-${uid.slice(0, 5)}${sourceNode ? `-${sourceNode}` : ""}`,
      namespace,
      labels: { ...labels, ...LAUNCHER_LABELS, ...own },
      annotations,
      ownerReferences: [buildOwnerReference(VirtualMachineInstances, instance)],
    },
    spec: {
      nodeSelector,
      affinity,
      tolerations: spec.tolerations,
      priorityClassName: spec.priorityClassName,
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: container, image: BUSYBOX_IMAGE, resources: computeLauncherResources(spec, context) }],
      // No container mounts them, so only the scheduler cares.
      volumes: listClaimNames(spec).map((claimName, index) => ({
        name: `disk-${index}`,
        persistentVolumeClaim: { claimName },
      })),
    },
  };
}
