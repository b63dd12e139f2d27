import type { Client } from "@nodeyard/kube";
import type { Machine } from "@nodeyard/provider";
import {
  type DataVolume,
  DataVolumes,
  Events,
  formatSelector,
  isFinished,
  type KubeObject,
  LAUNCHER_LABELS,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  type Resource,
  toSelector,
  type VirtualMachine,
  type VirtualMachineInstance,
} from "@nodeyard/types";
import { createLiveReader } from "../cluster/reader.ts";
import { getListScope } from "../template/ownership.ts";

export interface DiskState {
  name: string;
  claim?: PersistentVolumeClaim;
  dataVolume?: DataVolume;
  /** The latest Warning event of the PVC, or of the DataVolume while there is no PVC. */
  warning?: string;
}

/** The objects that show why a VM is not running. Those that are forbidden to read are left out. */
export interface StartupState {
  vm: VirtualMachine;
  instance?: VirtualMachineInstance;
  launcher?: Pod;
  /** The latest Warning event of the launcher pod. */
  warning?: string;
  disks: DiskState[];
}

export async function readStartupState(
  client: Client,
  machine: Machine,
  vm: VirtualMachine,
  instance: VirtualMachineInstance | undefined,
): Promise<StartupState> {
  const { namespace } = vm.metadata;
  const listByName = <T extends KubeObject>(resource: Resource<T>, name: string): Promise<T[] | undefined> =>
    createLiveReader(client)
      .read(resource, { namespace, fieldSelector: `metadata.name=${name}` })
      .then((lister) => lister?.list());
  const disks = (vm.spec.template.spec.volumes ?? []).map(async (volume): Promise<DiskState[]> => {
    const name = volume.dataVolume?.name ?? volume.persistentVolumeClaim?.claimName;
    const claims = name && (await listByName(PersistentVolumeClaims, name));
    if (!claims) return [];
    const [claim] = claims;
    // Harvester fills the PVC of a CDI image through a DataVolume that the VM does not name.
    const dataVolume = (await listByName(DataVolumes, name))?.[0];
    const pending = claim ? claim.status?.phase === "Pending" && claim : dataVolume;
    const warning = pending ? await readLatestWarning(client, pending) : undefined;
    return [{ name, claim, dataVolume, warning }];
  });
  const [launcher, ...states] = await Promise.all([instance && findLauncherPod(client, machine), ...disks]);
  const warning = launcher?.spec?.nodeName ? await readLatestWarning(client, launcher) : undefined;
  return { vm, instance, launcher, warning, disks: states.flat() };
}

/** During a migration there are two launcher pods, and this returns the target. */
export async function findLauncherPod(client: Client, machine: Machine): Promise<Pod | undefined> {
  const { namespace, labelSelector } = getListScope(machine);
  const pods = await createLiveReader(client).read(Pods, {
    namespace,
    labelSelector: `${labelSelector},${formatSelector(toSelector(LAUNCHER_LABELS))}`,
  });
  const live = pods?.list().filter((pod) => !isFinished(pod)) ?? [];
  return live.find(({ spec }) => !spec?.nodeName) ?? findLatest(live, ({ metadata }) => metadata.creationTimestamp);
}

async function readLatestWarning(client: Client, { metadata }: KubeObject): Promise<string | undefined> {
  const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning,reason!=FailedScheduling`;
  const events = await createLiveReader(client).read(Events, { namespace: metadata.namespace, fieldSelector });
  return findLatest(events?.list() ?? [], (event) => event.lastTimestamp ?? event.eventTime)?.message;
}

function findLatest<T>(items: T[], getTime: (item: T) => string | undefined): T | undefined {
  return items.toSorted((a, b) => (getTime(a) ?? "").localeCompare(getTime(b) ?? "")).at(-1);
}
