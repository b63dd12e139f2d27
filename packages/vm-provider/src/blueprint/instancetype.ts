import {
  ClusterInstancetypes,
  formatQuantity,
  getAmount,
  type InstanceSpec,
  type Instancetype,
  Instancetypes,
  parseQuantity,
} from "@nodeyard/types";
import type { Survey } from "../site/survey.ts";
import type { Blueprint } from "./blueprint.ts";
import { invalid } from "./design.ts";
import { wholeCpus } from "./size.ts";

/** The instance as KubeVirt will make it, with its instancetype applied. */
export async function instanceOf({ template, namespace, declared }: Blueprint, survey: Survey): Promise<InstanceSpec> {
  const { instancetype: ref, template: inner } = template.spec;
  if (!ref) return inner.spec;
  const isNamespaced = ref.kind?.toLowerCase().startsWith(Instancetypes.kind.toLowerCase());
  const shelf = await (isNamespaced ? survey.read(Instancetypes, { namespace }) : survey.read(ClusterInstancetypes));
  const subject = `The instancetype ${ref.name}`;
  if (!shelf) {
    if (declared.cpu === undefined || declared.memory === undefined) {
      throw invalid(`${subject} may not be read, so the type's size is unknown. Set cpu and memory under resources.`);
    }
    return withInstancetype(inner.spec, { cpu: { guest: wholeCpus(declared) }, memory: { guest: declared.memory } });
  }
  const spec = shelf.get(ref.name)?.spec;
  if (!spec)
    throw invalid(`${subject} does not exist${isNamespaced ? ` in ${namespace}` : ""}. Create it, or name another.`);
  const isOtherCpu = declared.cpu !== undefined && wholeCpus(declared) !== spec.cpu.guest;
  if (isOtherCpu || (declared.memory && getAmount(declared, "memory") !== parseQuantity(spec.memory.guest))) {
    throw invalid(
      `${subject} has ${spec.cpu.guest} CPUs and ${spec.memory.guest}. Remove the other size from resources.`,
    );
  }
  return withInstancetype(inner.spec, spec);
}

function withInstancetype(instance: InstanceSpec, spec: Instancetype["spec"]): InstanceSpec {
  const { cpu, memory, gpus, hostDevices, launchSecurity, nodeSelector = instance.nodeSelector } = spec;
  const { guest: sockets, dedicatedCPUPlacement: dedicatedCpuPlacement, ...options } = cpu;
  const { guest, hugepages, overcommitPercent = 0 } = memory;
  const requested = formatQuantity((parseQuantity(guest) * BigInt(100 - overcommitPercent)) / 100n);
  const domain = {
    ...instance.domain,
    ...(launchSecurity && { launchSecurity }),
    cpu: { ...instance.domain?.cpu, ...options, sockets, dedicatedCpuPlacement },
    memory: { guest, hugepages },
    resources: overcommitPercent > 0 ? { requests: { memory: requested } } : undefined,
    devices: { ...instance.domain?.devices, ...(gpus && { gpus }), ...(hostDevices && { hostDevices }) },
  };
  return { ...instance, nodeSelector, domain };
}
