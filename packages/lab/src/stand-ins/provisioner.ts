import {
  type Client,
  Controller,
  EventRecorder,
  Informer,
  type Log,
  type ReconcileResult,
  runTogether,
} from "@nodeyard/kube";
import {
  BackingImages,
  clusterScoped,
  Deployments,
  findCondition,
  getAmount,
  HarvesterAnnotation,
  isDeleting,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  LonghornNodes,
  parseQuantity,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  type StorageClass,
  StorageClasses,
  VirtualMachineInstances,
} from "@nodeyard/types";
import { listClaimNames } from "./kubevirt/instance.ts";

export const PersistentVolumes = clusterScoped("v1", "PersistentVolume");
const REQUEUE = { afterMs: 500 };

/** A stand-in for a storage driver. It gives each PVC of an existing class a volume that holds nothing. */
export function runProvisioner(client: Client, log: Log, signal: AbortSignal): Promise<void> {
  const claims = new Informer(client, PersistentVolumeClaims, { log });
  const instances = new Informer(client, VirtualMachineInstances, { log });
  const events = new EventRecorder(client, "provisioner", log);

  /** On Harvester the pod nearly always meets the disk unbound. Here it always does. */
  const hasSchedulerSeen = ({ metadata }: PersistentVolumeClaim): boolean =>
    !metadata.annotations?.[HarvesterAnnotation.image] ||
    instances
      .list()
      .filter(({ status }) => status?.phase === "Scheduling")
      .some(
        (instance) => listClaimNames(instance.spec).includes(metadata.name) && findCondition(instance, "PodScheduled"),
      );

  const reconcile = async (key: string): Promise<ReconcileResult> => {
    const claim = claims.get(key);
    const name = claim?.spec?.storageClassName;
    if (!claim || !name || claim.spec?.volumeName || isDeleting(claim) || !hasSchedulerSeen(claim)) return undefined;
    const storageClass = await client.get(StorageClasses, { name });
    if (!storageClass) return REQUEUE;
    if (storageClass.provisioner === LONGHORN_DRIVER) {
      const provisioner = await client.get(Deployments, { namespace: LONGHORN_NAMESPACE, name: "csi-provisioner" });
      if (!provisioner?.status?.availableReplicas) return REQUEUE;
      const message = await findLonghornRefusal(client, claim, storageClass);
      if (message)
        await events.record(PersistentVolumeClaims, claim, { type: "Warning", reason: "ProvisioningFailed", message });
      if (message) return { afterMs: 2000 };
    }
    await client.ensure(PersistentVolumes, buildVolume(claim, storageClass));
    return undefined;
  };
  const controller = new Controller({ name: "provisioner", log, reconcile })
    .watch(claims)
    .watch(instances, ({ metadata, spec }) => listClaimNames(spec).map((name) => `${metadata.namespace}/${name}`));
  return runTogether(
    signal,
    [claims, instances, controller].map((part) => (stop) => part.run(stop)),
  );
}

async function findLonghornRefusal(
  client: Client,
  claim: PersistentVolumeClaim,
  { parameters = {} }: StorageClass,
): Promise<string | undefined> {
  const { backingImage, diskSelector, dataLocality, numberOfReplicas } = parameters;
  const namespace = LONGHORN_NAMESPACE;
  const image = backingImage ? await client.get(BackingImages, { namespace, name: backingImage }) : undefined;
  if (backingImage && !image) return `backing image ${backingImage} not found`;
  if (getAmount(claim.spec?.resources?.requests ?? {}, "storage") < parseQuantity(image?.status?.virtualSize ?? 0)) {
    return "the volume is smaller than its backing image";
  }
  if (dataLocality === "strict-local" && numberOfReplicas !== "1") return "a strict-local volume must have one replica";
  const disks = diskSelector
    ? (await client.list(LonghornNodes, { namespace })).flatMap(({ spec }) => Object.values(spec?.disks ?? {}))
    : [];
  const unknown = diskSelector?.split(",").find((tag) => !disks.some(({ tags }) => tags?.includes(tag)));
  return unknown && `disk tag ${unknown} does not exist`;
}

export function buildVolume(
  { metadata, spec = {} }: PersistentVolumeClaim,
  { allowedTopologies }: StorageClass,
  source: object = { hostPath: { path: "/nonexistent" } },
): { metadata: { name: string }; spec: object } {
  const { namespace, name, uid } = metadata;
  const { storageClassName, accessModes, volumeMode, resources } = spec;
  const nodeSelectorTerms = allowedTopologies?.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map((expression) => ({ ...expression, operator: "In" })),
  }));
  return {
    metadata: { name: `pvc-${uid}` },
    spec: {
      storageClassName,
      accessModes,
      volumeMode,
      capacity: resources?.requests,
      claimRef: { namespace, name, uid },
      ...source,
      nodeAffinity: nodeSelectorTerms && { required: { nodeSelectorTerms } },
    },
  };
}
