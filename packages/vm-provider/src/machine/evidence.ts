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
import { scopeOf } from "../blueprint/marks.ts";
import { liveSurvey } from "../site/survey.ts";

export interface DiskState {
  name: string;
  claim?: PersistentVolumeClaim;
  dataVolume?: DataVolume;
  /** The provisioner's latest, or CDI's while there is no PVC. */
  complaint?: string;
}

/** What there is to see of a VM that is not running. What may not be read is left out. */
export interface Evidence {
  vm: VirtualMachine;
  instance?: VirtualMachineInstance;
  launcher?: Pod;
  /** The kubelet's latest, about the launcher. */
  complaint?: string;
  disks: DiskState[];
}

export async function gatherEvidence(
  client: Client,
  machine: Machine,
  vm: VirtualMachine,
  instance: VirtualMachineInstance | undefined,
): Promise<Evidence> {
  const { namespace } = vm.metadata;
  const named = <T extends KubeObject>(resource: Resource<T>, name: string): Promise<T[] | undefined> =>
    liveSurvey(client)
      .read(resource, { namespace, fieldSelector: `metadata.name=${name}` })
      .then((shelf) => shelf?.list());
  const disks = (vm.spec.template.spec.volumes ?? []).map(async (volume): Promise<DiskState[]> => {
    const name = volume.dataVolume?.name ?? volume.persistentVolumeClaim?.claimName;
    const claims = name && (await named(PersistentVolumeClaims, name));
    if (!claims) return [];
    const [claim] = claims;
    // Harvester fills the PVC of a CDI image through a DataVolume that the VM does not name.
    const dataVolume = (await named(DataVolumes, name))?.[0];
    const awaited = claim ? claim.status?.phase === "Pending" && claim : dataVolume;
    const complaint = awaited ? await complaintAbout(client, awaited) : undefined;
    return [{ name, claim, dataVolume, complaint }];
  });
  const [launcher, ...states] = await Promise.all([instance && launcherOf(client, machine), ...disks]);
  const complaint = launcher?.spec?.nodeName ? await complaintAbout(client, launcher) : undefined;
  return { vm, instance, launcher, complaint, disks: states.flat() };
}

/** During a migration there are two, and this is the target. */
export async function launcherOf(client: Client, machine: Machine): Promise<Pod | undefined> {
  const { namespace, labelSelector } = scopeOf(machine);
  const pods = await liveSurvey(client).read(Pods, {
    namespace,
    labelSelector: `${labelSelector},${formatSelector(toSelector(LAUNCHER_LABELS))}`,
  });
  const live = pods?.list().filter((pod) => !isFinished(pod)) ?? [];
  return live.find(({ spec }) => !spec?.nodeName) ?? latest(live, ({ metadata }) => metadata.creationTimestamp);
}

async function complaintAbout(client: Client, { metadata }: KubeObject): Promise<string | undefined> {
  const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning,reason!=FailedScheduling`;
  const events = await liveSurvey(client).read(Events, { namespace: metadata.namespace, fieldSelector });
  return latest(events?.list() ?? [], (event) => event.lastTimestamp ?? event.eventTime)?.message;
}

function latest<T>(items: T[], timeOf: (item: T) => string | undefined): T | undefined {
  return items.toSorted((a, b) => (timeOf(a) ?? "").localeCompare(timeOf(b) ?? "")).at(-1);
}
