// The instance and the pod that KubeVirt derives from a VirtualMachine.
import {
  amountOf,
  type Device,
  formatQuantity,
  guestSizeOf,
  type InstanceSpec,
  type Instancetype,
  KVM,
  LAUNCHER_LABELS,
  NodeLabel,
  ownerReference,
  parseQuantity,
  passedDevicesOf,
  type Pod,
  type ResourceList,
  SCHEDULABLE_LABEL,
  sumResources,
  type VirtualMachine,
  type VirtualMachineInstance,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { BUSYBOX_IMAGE } from "../../tools/image.ts";

export function instanceFor(vm: VirtualMachine, type?: Instancetype): VirtualMachineInstance {
  const { name, namespace } = vm.metadata;
  const { metadata, spec } = structuredClone(vm.spec.template);
  if (type)
    spec.domain = { ...spec.domain, cpu: { sockets: type.spec.cpu.guest }, memory: { guest: type.spec.memory.guest } };
  return {
    metadata: { name, namespace, labels: metadata?.labels, ownerReferences: [ownerReference(VirtualMachines, vm)] },
    spec,
  };
}

/** Each of NVIDIA's devices appears as its device plugin in the guest would report it. */
export function guestResources({ domain = {} }: InstanceSpec): ResourceList {
  const { cpu, memory = 0 } = guestSizeOf(domain);
  const gpus = passedDevicesOf(domain).filter(({ deviceName }: Device) => deviceName.startsWith("nvidia.com/")).length;
  return { cpu, memory, ...(gpus > 0 && { "nvidia.com/gpu": gpus }) };
}

export function claimNamesOf({ volumes = [] }: InstanceSpec): string[] {
  return volumes.flatMap(
    ({ dataVolume, persistentVolumeClaim }) => dataVolume?.name ?? persistentVolumeClaim?.claimName ?? [],
  );
}

function requestsOf({ domain = {} }: InstanceSpec, overheadRatio: number): ResourceList {
  const size = guestSizeOf(domain);
  const asked = { cpu: `${size.cpu * 100}m`, memory: size.memory ?? 0, ...domain.resources?.requests };
  const fixed = parseQuantity(`${260 + 8 * size.cpu + (passedDevicesOf(domain).length > 0 ? 1024 : 0)}Mi`);
  const overhead = ((fixed + amountOf(asked, "memory") / 512n) * BigInt(overheadRatio * 100)) / 100n;
  return sumResources([asked, { memory: formatQuantity(overhead - (overhead % parseQuantity(1))) }]);
}

/** A pod that only sleeps, but asks the real scheduler for what the VM needs. With `leaving`, a migration's target. */
export function launcherFor(instance: VirtualMachineInstance, overheadRatio: number, leaving?: string): Pod {
  const { namespace, name, labels, uid = "" } = instance.metadata;
  const { nodeSelector, tolerations, domain } = instance.spec;
  const affinity = structuredClone(instance.spec.affinity ?? {});
  const own = { "kubevirt.io/created-by": uid };
  if (leaving) {
    const term = { topologyKey: NodeLabel.hostname, labelSelector: { matchLabels: own } };
    (affinity.podAntiAffinity ??= {}).requiredDuringSchedulingIgnoredDuringExecution = [term];
  }
  const limits = sumResources([
    { [KVM]: 1 },
    ...passedDevicesOf(domain).map(({ deviceName }) => ({ [deviceName]: 1 })),
  ]);
  const requests = sumResources([requestsOf(instance.spec, overheadRatio), limits]);
  return {
    metadata: {
      name: `virt-launcher-${name}-${uid.slice(0, 5)}${leaving ? `-${leaving}` : ""}`,
      namespace,
      labels: { ...labels, ...LAUNCHER_LABELS, ...own },
      ownerReferences: [ownerReference(VirtualMachineInstances, instance)],
    },
    spec: {
      nodeSelector: { ...nodeSelector, [SCHEDULABLE_LABEL]: "true" },
      affinity,
      tolerations,
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "compute", image: BUSYBOX_IMAGE, resources: { requests, limits } }],
      // No container mounts them, so only the scheduler cares.
      volumes: claimNamesOf(instance.spec).map((claimName, index) => ({
        name: `disk-${index}`,
        persistentVolumeClaim: { claimName },
      })),
    },
  };
}
