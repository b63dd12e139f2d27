import type { Client } from "@nodeyard/kube";
import {
  isConditionTrue,
  type KubeObject,
  Pods,
  toKey,
  type VirtualMachine,
  VirtualMachineInstances,
} from "@nodeyard/types";
import { buildDenial, type Hook, type User } from "../admission.ts";
import { ClusterPreferences, fetchInstall, setMachineDefaults } from "./instance.ts";

export type VmMutator = (vm: VirtualMachine, user: User) => Promise<void>;

/** The rules beyond the schema that a generated VM could break. `mutate` is for Harvester's own webhooks. */
export function createVmHook(client: Client, mutate?: VmMutator): Hook<VirtualMachine> {
  return {
    name: mutate ? "validator.harvesterhci.io" : "virtualmachine-validator.kubevirt.io",
    apiGroup: "kubevirt.io",
    resource: "virtualmachines",
    async admit(vm, user) {
      const [broken] = Object.entries(validateVm(vm)).find(([, isBroken]) => isBroken) ?? [];
      if (broken) throw new Error(broken);
      const { preference, template } = vm.spec;
      const preferred = preference && (await client.get(ClusterPreferences, preference as { name: string }));
      template.spec.architecture ??= preferred?.spec.preferredArchitecture;
      setMachineDefaults(vm.spec.template.spec, await fetchInstall(client));
      await mutate?.(vm, user);
    },
  };
}

export function validateVm({ spec }: VirtualMachine): Record<string, unknown> {
  const { domain: { devices = {}, cpu = {}, memory } = {}, volumes = [], networks = [] } = spec.template.spec;
  const { disks = [], interfaces = [] } = devices;
  const listNames = (list: { name: string }[]): string[] => list.map(({ name }) => name).sort();
  const hasDuplicates = (values: unknown[]): boolean => new Set(values).size < values.length;
  return {
    "the run strategy is not known": !["Always", "RerunOnFailure", "Once", "Manual", "Halted"].includes(
      spec.runStrategy ?? "",
    ),
    "running and runStrategy exclude each other": spec.running !== undefined,
    "the size conflicts with the instancetype": spec.instancetype && (cpu.cores ?? cpu.sockets ?? memory?.guest),
    "a name or a boot order is used twice": [
      listNames(disks),
      listNames(volumes),
      disks.flatMap(({ bootOrder }) => bootOrder ?? []),
    ].some(hasDuplicates),
    "a disk has no volume": listNames(disks).some((name) => !listNames(volumes).includes(name)),
    "networks and interfaces do not match": listNames(networks).join() !== listNames(interfaces).join(),
    "no volume uses a DataVolume template": spec.dataVolumeTemplates?.some(
      ({ metadata }) => !volumes.some(({ dataVolume }) => dataVolume?.name === metadata.name),
    ),
  };
}

/** Holds up a drain for a VM that is to migrate or to be dealt with by someone else, and marks its instance. */
export function createEvictionHook(client: Client): Hook<KubeObject> {
  return {
    name: "virt-launcher-eviction-interceptor.kubevirt.io",
    apiGroup: "",
    resource: "pods/eviction",
    async admit({ metadata }) {
      const pod = await client.get(Pods, metadata);
      const owner = pod?.metadata.ownerReferences?.find(({ kind }) => kind === VirtualMachineInstances.kind);
      const instance = owner && (await client.get(VirtualMachineInstances, { ...metadata, name: owner.name }));
      const { evictionStrategy = "None" } = instance?.spec ?? {};
      if (!instance || evictionStrategy === "None") return;
      if (evictionStrategy !== "External" && !isConditionTrue(instance, "LiveMigratable")) {
        if (evictionStrategy === "LiveMigrateIfPossible") return;
        throw buildDenial(
          429,
          `VMI ${instance.metadata.name} is configured with an eviction strategy but is not live-migratable`,
        );
      }
      const { nodeName, evacuationNodeName } = instance.status ?? {};
      const answer = `Eviction triggered evacuation of VMI "${toKey(instance.metadata)}"`;
      if (evacuationNodeName) throw buildDenial(429, `Evacuation in progress: ${answer}`);
      if (nodeName !== pod?.spec?.nodeName) throw buildDenial(429, "Eviction request for target Pod");
      await client.patch(VirtualMachineInstances, instance.metadata, { status: { evacuationNodeName: nodeName } });
      throw buildDenial(429, answer);
    },
  };
}
