import { isDeepStrictEqual } from "node:util";
import {
  type Client,
  Controller,
  hasCode,
  Informer,
  type Log,
  type Outcome,
  runTogether,
  saveStatus,
  setFinalizer,
} from "@nodeyard/kube";
import {
  ClusterInstancetypes,
  DataSources,
  DataVolumes,
  formatSelector,
  isDeleting,
  isTrue,
  keyOf,
  KubeVirtInstalls,
  LAUNCHER_LABELS,
  NetworkAttachments,
  Nodes,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  Secrets,
  secretText,
  selectorOf,
  StorageProfiles,
  type VirtualMachine,
  type VirtualMachineInstance,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import type { Hypervisor, Machine } from "../../machines/machine.ts";
import { installUpstream } from "../upstream-definitions.ts";
import { fillDataVolumes } from "./data-volumes.ts";
import { markHost } from "./hosts.ts";
import { claimNamesOf, guestResources, instanceFor, launcherFor } from "./launcher.ts";
import { refusedStatus, runningStatus, schedulingStatus, vmStatus } from "./status.ts";

type InstanceStatus = VirtualMachineInstance["status"];

const finalizer = "kubevirt.io/virtualMachineControllerFinalize";

/** A stand-in for KubeVirt. The real scheduler places each launcher pod, and then a lab machine boots in place of QEMU. */
export class KubeVirtStandIn {
  overheadRatio = 1;
  private readonly guests = new Map<string, Machine>();
  private readonly vms: Informer<VirtualMachine>;

  constructor(
    private readonly client: Client,
    private readonly hypervisor: Hypervisor,
    private readonly log: Log,
  ) {
    this.vms = new Informer(client, VirtualMachines, { log });
  }

  /** The names of the guests that are on. */
  get running(): string[] {
    return [...this.guests.values()].map(({ name }) => name);
  }

  install(): Promise<void> {
    return installUpstream(this.client, {
      withStatus: [VirtualMachines, KubeVirtInstalls, DataVolumes],
      without: [VirtualMachineInstances, ClusterInstancetypes, DataSources, StorageProfiles, NetworkAttachments],
    });
  }

  run(signal: AbortSignal): Promise<void> {
    const { client, log, vms } = this;
    const launchers = new Informer(client, Pods, { log, labelSelector: formatSelector(selectorOf(LAUNCHER_LABELS)) });
    const instances = new Informer(client, VirtualMachineInstances, { log });
    const nodes = new Informer(client, Nodes, { log });
    const controller = new Controller({ name: "kubevirt", log, workers: 8, reconcile: (key) => this.reconcile(key) })
      .watch(vms)
      .watch(instances)
      .watch(launchers, ({ metadata }) => [`${metadata.namespace}/${metadata.ownerReferences?.[0]?.name}`]);
    const mark = async (name: string): Promise<void> => {
      const node = nodes.get(name);
      if (node && isTrue(node, "Ready")) await markHost(client, node);
    };
    const handler = new Controller({ name: "virt-handler", log, reconcile: mark }).watch(nodes);
    const parts = [vms, instances, launchers, nodes, controller, handler];
    return runTogether(
      signal,
      parts.map((part) => (stop) => part.run(stop)),
    );
  }

  private async reconcile(key: string): Promise<Outcome> {
    const { client } = this;
    const cached = this.vms.get(key);
    // Read live, so that a VM that has just gone is not started again.
    let vm = cached && (await client.get(VirtualMachines, cached.metadata));
    if (!vm) return undefined;
    if (isDeleting(vm) || vm.spec.runStrategy === "Halted") return this.stop(vm);

    vm = await setFinalizer(client, VirtualMachines, vm, { finalizer, isPresent: true });
    if (!(await fillDataVolumes(client, vm))) {
      await saveStatus(client, VirtualMachines, vm, { printableStatus: "Provisioning" });
      return { afterMs: 300 };
    }
    let instance = (await client.get(VirtualMachineInstances, vm.metadata)) ?? (await this.makeInstance(vm));
    const status: unknown = JSON.parse(JSON.stringify(await this.advance(instance)));
    if (!isDeepStrictEqual(status, instance.status)) {
      instance = await client.update(VirtualMachineInstances, { ...instance, status: status as InstanceStatus });
    }
    await saveStatus(client, VirtualMachines, vm, vmStatus(instance));
    return instance.status?.phase === "Pending" ? { afterMs: 300 } : undefined;
  }

  private async makeInstance(vm: VirtualMachine): Promise<VirtualMachineInstance> {
    await this.switchOff(vm);
    const type = vm.spec.instancetype && (await this.client.get(ClusterInstancetypes, vm.spec.instancetype));
    return this.client.create(VirtualMachineInstances, instanceFor(vm, type));
  }

  private async advance(instance: VirtualMachineInstance): Promise<InstanceStatus> {
    const { client } = this;
    const { namespace } = instance.metadata;
    const guest = this.guests.get(keyOf(instance.metadata));
    if (guest && instance.status?.phase === "Running") return this.migrate(instance, guest);
    for (const name of claimNamesOf(instance.spec)) {
      if (!(await client.get(PersistentVolumeClaims, { namespace, name })))
        return refusedStatus("FailedPvcNotFound", `PVC ${name} does not exist`);
    }
    const launcher = await client
      .ensure(Pods, launcherFor(instance, this.overheadRatio))
      .catch((error: unknown) => (hasCode(error, 403) ? error : Promise.reject(error)));
    if (launcher instanceof Error)
      return refusedStatus("FailedCreate", `failed to create virtual machine pod: ${launcher.status.message}`);
    if (launcher.status?.phase !== "Running") return schedulingStatus(instance, launcher);
    return runningStatus(instance, launcher.spec?.nodeName, (guest ?? (await this.boot(instance))).address);
  }

  /** The guest notices nothing. */
  private async migrate(instance: VirtualMachineInstance, guest: Machine): Promise<InstanceStatus> {
    const { evacuationNodeName: leaving, ...status } = instance.status ?? {};
    if (!leaving || instance.spec.evictionStrategy === "External") return instance.status;
    const target = await this.client.ensure(Pods, launcherFor(instance, this.overheadRatio, leaving));
    const targetNode = target.spec?.nodeName;
    if (target.status?.phase !== "Running")
      return { ...instance.status, migrationState: targetNode ? { targetNode } : undefined };
    await this.removeLaunchers(instance, target);
    return runningStatus(
      { ...instance, status: { ...status, migrationState: { targetNode, completed: true } } },
      targetNode,
      guest.address,
    );
  }

  private async boot({ metadata, spec }: VirtualMachineInstance): Promise<Machine> {
    const ref = spec.volumes?.find(({ cloudInitNoCloud }) => cloudInitNoCloud)?.cloudInitNoCloud?.secretRef;
    const secret = ref && (await this.client.get(Secrets, { ...ref, namespace: metadata.namespace }));
    if (ref && !secret) throw new Error(`the Secret ${ref.name} is missing`);
    const userdata = (secret && secretText(secret, "userdata")) ?? "";
    const guest = await this.hypervisor.boot({
      name: spec.hostname ?? metadata.name,
      resources: guestResources(spec),
      userdata,
    });
    this.guests.set(keyOf(metadata), guest);
    return guest;
  }

  private async switchOff({ metadata }: VirtualMachine): Promise<void> {
    await this.guests.get(keyOf(metadata))?.destroy();
    this.guests.delete(keyOf(metadata));
  }

  private async removeLaunchers({ metadata: { namespace, uid } }: VirtualMachineInstance, kept?: Pod): Promise<void> {
    for (const { metadata } of await this.client.list(Pods, {
      namespace,
      labelSelector: `kubevirt.io/created-by=${uid}`,
    })) {
      if (metadata.name !== kept?.metadata.name) await this.client.delete(Pods, metadata);
    }
  }

  private async stop(vm: VirtualMachine): Promise<undefined> {
    const { client } = this;
    await this.switchOff(vm);
    const instance = await client.get(VirtualMachineInstances, vm.metadata);
    if (instance) {
      await this.removeLaunchers(instance);
      await client.delete(VirtualMachineInstances, instance.metadata);
    }
    if (isDeleting(vm)) await setFinalizer(client, VirtualMachines, vm, { finalizer, isPresent: false });
    else await saveStatus(client, VirtualMachines, vm, { printableStatus: "Stopped", ready: false, conditions: [] });
  }
}
