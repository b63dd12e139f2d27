import { isDeepStrictEqual } from "node:util";
import {
  type ApiError,
  type Client,
  Controller,
  hasCode,
  Informer,
  type Log,
  type ReconcileResult,
  runTogether,
  saveStatus,
  setFinalizer,
} from "@nodeyard/kube";
import {
  ClusterInstancetypes,
  DataSources,
  DataVolumes,
  formatSelector,
  formatTimestamp,
  isConditionTrue,
  isDeleting,
  KubeVirtInstalls,
  LAUNCHER_LABELS,
  NetworkAttachments,
  Nodes,
  type ObjectRef,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  ResourceQuotas,
  StorageProfiles,
  toKey,
  toSelector,
  type VirtualMachine,
  type VirtualMachineInstance,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import type { Hypervisor } from "../../machines/machine.ts";
import { installUpstream } from "../upstream-definitions.ts";
import { type ConsoleHost, ConsoleLogs } from "./console-logs.ts";
import { fillDataVolumes, findRefusedClone } from "./data-volumes.ts";
import { Guests } from "./guests.ts";
import { markHost } from "./hosts.ts";
import { buildInstance, ClusterPreferences, fetchInstall, listClaimNames } from "./instance.ts";
import { buildLauncher, CREATED_BY } from "./launcher.ts";
import {
  buildFailingStatus,
  buildMissingClaimStatus,
  buildRefusedStatus,
  buildRunningStatus,
  buildSchedulingStatus,
  buildStatusWithoutInstance,
  buildVmStatus,
  type InstanceStatus,
  isMigratable,
  withEvictionCondition,
  withTransitionTimes,
} from "./status.ts";

const finalizer = "kubevirt.io/virtualMachineControllerFinalize";

/** A stand-in for KubeVirt. The real scheduler places each launcher pod, and then a lab machine boots in place of QEMU. */
export class KubeVirtStandIn {
  /** Unless a KubeVirt object sets one. */
  overheadRatio = 1;
  /** Why QEMU does not start for an instance on a host. */
  findStartFailure?: (instance: VirtualMachineInstance, host: string) => Promise<string | undefined>;
  private readonly guests: Guests;
  private readonly consoleLogs: ConsoleLogs;
  private readonly vms: Informer<VirtualMachine>;

  constructor(
    private readonly client: Client,
    hypervisor: Hypervisor,
    private readonly log: Log,
    lab: ConsoleHost,
  ) {
    this.guests = new Guests(client, hypervisor);
    this.consoleLogs = new ConsoleLogs(client, lab, this.guests);
    this.vms = new Informer(client, VirtualMachines, { log });
  }

  /** The names of the guests that are on. */
  get running(): string[] {
    return this.guests.names;
  }

  /** Adds lines to a VM's serial console, in place of what its guest prints. */
  print(vm: ObjectRef, text: string): void {
    this.guests.print(vm, text);
  }

  install(): Promise<void> {
    return installUpstream(this.client, {
      withStatus: [VirtualMachines, KubeVirtInstalls, DataVolumes],
      without: [
        VirtualMachineInstances,
        ClusterInstancetypes,
        ClusterPreferences,
        DataSources,
        StorageProfiles,
        NetworkAttachments,
      ],
    });
  }

  run(signal: AbortSignal): Promise<void> {
    const { client, log, vms } = this;
    const launchers = new Informer(client, Pods, { log, labelSelector: formatSelector(toSelector(LAUNCHER_LABELS)) });
    const instances = new Informer(client, VirtualMachineInstances, { log });
    const nodes = new Informer(client, Nodes, { log });
    const controller = new Controller({ name: "kubevirt", log, workers: 8, reconcile: (key) => this.reconcile(key) })
      .watch(vms)
      .watch(instances)
      .watch(launchers, ({ metadata }) => [`${metadata.namespace}/${metadata.ownerReferences?.[0]?.name}`]);
    const mark = async (name: string): Promise<void> => {
      const node = nodes.get(name);
      if (!node || !isConditionTrue(node, "Ready")) return;
      await this.consoleLogs.serveFor(node);
      await markHost(client, node);
    };
    const handler = new Controller({ name: "virt-handler", log, reconcile: mark }).watch(nodes);
    const consoles = { run: (stop: AbortSignal) => this.consoleLogs.run(() => launchers.list(), stop) };
    const parts = [vms, instances, launchers, nodes, controller, handler, consoles];
    return runTogether(
      signal,
      parts.map((part) => (stop) => part.run(stop)),
    );
  }

  private async reconcile(key: string): Promise<ReconcileResult> {
    const { client } = this;
    const ensureCached = this.vms.get(key);
    // Read live, so that a VM that has just gone is not started again.
    let vm = ensureCached && (await client.get(VirtualMachines, ensureCached.metadata));
    if (!vm) return undefined;
    if (isDeleting(vm) || vm.spec.runStrategy === "Halted") return this.stop(vm);

    vm = await setFinalizer(client, VirtualMachines, vm, { finalizer, isPresent: true });
    const refusal = vm.status?.created ? undefined : await findRefusedClone(client, vm);
    if (refusal || !(await fillDataVolumes(client, vm))) {
      await this.report(vm, buildStatusWithoutInstance(refusal ? "Stopped" : "Provisioning", refusal));
      return { afterMs: 300 };
    }
    let instance = (await client.get(VirtualMachineInstances, vm.metadata)) ?? (await this.makeInstance(vm));
    const next = await this.advance(instance);
    if (!next) {
      await this.removeInstance(vm);
      await this.report(vm, buildStatusWithoutInstance("CrashLoopBackOff"));
      return { afterMs: 300 };
    }
    const status = JSON.parse(
      JSON.stringify(withTransitionTimes(instance, withEvictionCondition(next))),
    ) as InstanceStatus;
    if (!isDeepStrictEqual(status, instance.status))
      instance = await client.update(VirtualMachineInstances, { ...instance, status });
    await saveStatus(client, VirtualMachines, vm, buildVmStatus(instance));
    // No watch shows that a disk or a quota has come.
    return status.phase === "Pending" || status.evacuationNodeName ? { afterMs: 300 } : undefined;
  }

  private async report(vm: VirtualMachine, status: NonNullable<VirtualMachine["status"]>): Promise<void> {
    await saveStatus(this.client, VirtualMachines, vm, withTransitionTimes(vm, status));
  }

  private async makeInstance(vm: VirtualMachine): Promise<VirtualMachineInstance> {
    const { client } = this;
    await this.guests.switchOff(vm.metadata);
    const type = vm.spec.instancetype && (await client.get(ClusterInstancetypes, vm.spec.instancetype));
    return client.create(VirtualMachineInstances, buildInstance(vm, await fetchInstall(client), type));
  }

  /** Undefined once the instance has lost its pod. */
  private async advance(instance: VirtualMachineInstance): Promise<InstanceStatus | undefined> {
    const { metadata, spec, status } = instance;
    if (status?.phase === "Running" && this.guests.has(metadata))
      return (await this.listLaunchers(instance)).length > 0 ? this.migrate(instance) : undefined;
    const claims = [];
    for (const name of listClaimNames(spec)) {
      const claim = await this.client.get(PersistentVolumeClaims, { namespace: metadata.namespace, name });
      if (!claim) return buildMissingClaimStatus(toKey({ ...metadata, name }));
      claims.push(claim);
    }
    const launcher = await this.ensureLauncher(instance);
    if (launcher instanceof Error)
      return buildRefusedStatus("FailedCreate", `failed to create virtual machine pod: ${launcher.status.message}`);
    const nodeName = launcher.spec?.nodeName;
    if (!nodeName || launcher.status?.phase !== "Running") return buildSchedulingStatus(instance, launcher);
    const failure = await this.findStartFailure?.(instance, nodeName);
    if (failure) return buildFailingStatus(nodeName, failure);
    const address = await this.guests.boot(instance);
    return buildRunningStatus(instance, { nodeName, address, canMigrate: isMigratable(spec, claims) });
  }

  /** Gives the error if a quota refuses the pod. */
  private async ensureLauncher(instance: VirtualMachineInstance, sourceNode?: string): Promise<Pod | ApiError> {
    const { client } = this;
    const launchers = await this.listLaunchers(instance);
    const made = launchers.find(({ spec }) => !sourceNode || spec?.nodeName !== sourceNode);
    if (made) return made;
    const [{ spec }, quotas] = await Promise.all([
      fetchInstall(client),
      client.list(ResourceQuotas, { namespace: instance.metadata.namespace }),
    ]);
    const configuration = { additionalGuestMemoryOverheadRatio: String(this.overheadRatio), ...spec.configuration };
    const quotaKeys = quotas.flatMap((quota) => Object.keys(quota.spec?.hard ?? {}));
    return client
      .ensure(Pods, buildLauncher(instance, { configuration, quotaKeys }, sourceNode))
      .catch((error: unknown) => (hasCode(error, 403) ? error : Promise.reject(error)));
  }

  /** The guest notices nothing. Until a target pod runs, the instance shows no more than its eviction. */
  private async migrate(instance: VirtualMachineInstance): Promise<InstanceStatus> {
    const { status = {}, spec } = instance;
    const { evacuationNodeName: sourceNode, migrationState, ...rest } = status;
    if (!sourceNode || spec.evictionStrategy === "External") return status;
    const target = await this.ensureLauncher(instance, sourceNode);
    if (target instanceof Error || target.status?.phase !== "Running") return status;
    const targetNode = target.spec?.nodeName;
    if (!migrationState || migrationState.completed) return { ...status, migrationState: { targetNode } };
    await this.removeLaunchers(instance, target);
    return {
      ...rest,
      nodeName: targetNode,
      migrationState: { targetNode, startTimestamp: formatTimestamp(new Date()), completed: true },
    };
  }

  private listLaunchers({ metadata: { namespace, uid } }: VirtualMachineInstance): Promise<Pod[]> {
    return this.client.list(Pods, { namespace, labelSelector: `${CREATED_BY}=${uid}` });
  }

  private async removeLaunchers(instance: VirtualMachineInstance, kept?: Pod): Promise<void> {
    for (const { metadata } of await this.listLaunchers(instance)) {
      if (metadata.name !== kept?.metadata.name) await this.client.delete(Pods, metadata);
    }
  }

  private async removeInstance({ metadata }: VirtualMachine): Promise<void> {
    await this.guests.switchOff(metadata);
    const instance = await this.client.get(VirtualMachineInstances, metadata);
    if (!instance) return;
    await this.removeLaunchers(instance);
    await this.client.delete(VirtualMachineInstances, instance.metadata);
  }

  private async stop(vm: VirtualMachine): Promise<undefined> {
    await this.removeInstance(vm);
    if (isDeleting(vm)) await setFinalizer(this.client, VirtualMachines, vm, { finalizer, isPresent: false });
    else await this.report(vm, buildStatusWithoutInstance("Stopped"));
  }
}
