import { InvalidTemplateError, roundUpCpus, type VmTemplate } from "@nodeyard/auto-nodes/node-types";
import {
  ClusterInstancetypes,
  formatQuantity,
  getAmount,
  type InstanceSpec,
  type Instancetype,
  Instancetypes,
  parseQuantity,
} from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";

/** The instance as KubeVirt will create it, with its instancetype applied. */
export async function expandInstancetype(
  { manifest, namespace, declaredResources }: VmTemplate,
  reader: ClusterReader,
): Promise<InstanceSpec> {
  const { instancetype: ref, template: instanceTemplate } = manifest.spec;
  if (!ref) return instanceTemplate.spec;
  const isNamespaced = ref.kind?.toLowerCase().startsWith(Instancetypes.kind.toLowerCase());
  const lister = await (isNamespaced ? reader.read(Instancetypes, { namespace }) : reader.read(ClusterInstancetypes));
  const subject = `The instancetype ${ref.name}`;
  if (!lister) {
    if (declaredResources.cpu === undefined || declaredResources.memory === undefined) {
      throw new InvalidTemplateError(
        `${subject} may not be read, so the type's size is unknown. Set cpu and memory under resources.`,
      );
    }
    return applyInstancetype(instanceTemplate.spec, {
      cpu: { guest: roundUpCpus(declaredResources) },
      memory: { guest: declaredResources.memory },
    });
  }
  const spec = lister.get(ref.name)?.spec;
  if (!spec)
    throw new InvalidTemplateError(
      `${subject} does not exist${isNamespaced ? ` in ${namespace}` : ""}. Create it, or name another.`,
    );
  const hasOtherCpuCount = declaredResources.cpu !== undefined && roundUpCpus(declaredResources) !== spec.cpu.guest;
  if (
    hasOtherCpuCount ||
    (declaredResources.memory && getAmount(declaredResources, "memory") !== parseQuantity(spec.memory.guest))
  ) {
    throw new InvalidTemplateError(
      `${subject} has ${spec.cpu.guest} CPUs and ${spec.memory.guest}. Remove the other size from resources.`,
    );
  }
  return applyInstancetype(instanceTemplate.spec, spec);
}

function applyInstancetype(instance: InstanceSpec, spec: Instancetype["spec"]): InstanceSpec {
  const { cpu, memory, gpus, hostDevices, launchSecurity, nodeSelector = instance.nodeSelector } = spec;
  const { guest: sockets, dedicatedCPUPlacement: dedicatedCpuPlacement, ...cpuOptions } = cpu;
  const { guest, hugepages, overcommitPercent = 0 } = memory;
  const requested = formatQuantity((parseQuantity(guest) * BigInt(100 - overcommitPercent)) / 100n);
  const domain = {
    ...instance.domain,
    ...(launchSecurity && { launchSecurity }),
    cpu: { ...instance.domain?.cpu, ...cpuOptions, sockets, dedicatedCpuPlacement },
    memory: { guest, hugepages },
    resources: overcommitPercent > 0 ? { requests: { memory: requested } } : undefined,
    devices: { ...instance.domain?.devices, ...(gpus && { gpus }), ...(hostDevices && { hostDevices }) },
  };
  return { ...instance, nodeSelector, domain };
}
