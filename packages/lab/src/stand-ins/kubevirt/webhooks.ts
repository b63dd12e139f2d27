import type { Client } from "@nodeyard/kube";
import {
  isConditionTrue,
  type KubeObject,
  Pods,
  toKey,
  type VirtualMachine,
  VirtualMachineInstances,
} from "@nodeyard/types";
import { denial, type Hook, type User } from "../admission.ts";
import { ClusterPreferences, installOf, setMachineDefaults } from "./instance.ts";

export type Rewrite = (vm: VirtualMachine, user: User) => Promise<void>;

/** The rules beyond the schema that a generated VM could break. `rewrite` is for Harvester's own webhooks. */
export function vmHook(client: Client, rewrite?: Rewrite): Hook<VirtualMachine> {
  return {
    name: rewrite ? "validator.harvesterhci.io" : "virtualmachine-validator.kubevirt.io",
    apiGroup: "kubevirt.io",
    resource: "virtualmachines",
    async admit(vm, user) {
      const [broken] = Object.entries(faultsOf(vm)).find(([, isBroken]) => isBroken) ?? [];
      if (broken) throw new Error(broken);
      const { preference, template } = vm.spec;
      const preferred = preference && (await client.get(ClusterPreferences, preference as { name: string }));
      template.spec.architecture ??= preferred?.spec.preferredArchitecture;
      setMachineDefaults(vm.spec.template.spec, await installOf(client));
      await rewrite?.(vm, user);
    },
  };
}

function faultsOf({ spec }: VirtualMachine): Record<string, unknown> {
  const { domain: { devices = {}, cpu = {}, memory } = {}, volumes = [], networks = [] } = spec.template.spec;
  const { disks = [], interfaces = [] } = devices;
  const namesOf = (list: { name: string }[]): string[] => list.map(({ name }) => name).sort();
  const repeats = (values: unknown[]): boolean => new Set(values).size < values.length;
  return {
    "the run strategy is not known": !["Always", "RerunOnFailure", "Once", "Manual", "Halted"].includes(
      spec.runStrategy ?? "",
    ),
    "running and runStrategy exclude each other": spec.running !== undefined,
    "the size conflicts with the instancetype": spec.instancetype && (cpu.cores ?? cpu.sockets ?? memory?.guest),
    "a name or a boot order is used twice": [
      namesOf(disks),
      namesOf(volumes),
      disks.flatMap(({ bootOrder }) => bootOrder ?? []),
    ].some(repeats),
    "a disk has no volume": namesOf(disks).some((name) => !namesOf(volumes).includes(name)),
    "networks and interfaces do not match": namesOf(networks).join() !== namesOf(interfaces).join(),
    "no volume uses a DataVolume template": spec.dataVolumeTemplates?.some(
      ({ metadata }) => !volumes.some(({ dataVolume }) => dataVolume?.name === metadata.name),
    ),
  };
}

/** Holds up a drain for a VM that is to migrate or to be dealt with by someone else, and marks its instance. */
export function evictionHook(client: Client): Hook<KubeObject> {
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
        throw denial(
          429,
          `VMI ${instance.metadata.name} is configured with an eviction strategy but is not live-migratable`,
        );
      }
      const { nodeName, evacuationNodeName } = instance.status ?? {};
      const answer = `Eviction triggered evacuation of VMI "${toKey(instance.metadata)}"`;
      if (evacuationNodeName) throw denial(429, `Evacuation in progress: ${answer}`);
      if (nodeName !== pod?.spec?.nodeName) throw denial(429, "Eviction request for target Pod");
      await client.patch(VirtualMachineInstances, instance.metadata, { status: { evacuationNodeName: nodeName } });
      throw denial(429, answer);
    },
  };
}
