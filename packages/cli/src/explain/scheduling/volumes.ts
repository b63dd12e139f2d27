// Whether a pod's volumes hold it up, and where they let it run, by the scheduler's VolumeBinding and VolumeRestrictions.
import {
  type Event,
  fits,
  isDeleting,
  type KubeObject,
  matchesSelector,
  type NodeSelectorTerm,
  type PersistentVolumeClaim,
  type Pod,
  type ResourceList,
  type Selector,
  type StorageClass,
  toKey,
  toNodeSelectors,
} from "@nodeyard/types";
import { describeSelectors, fromLabelSelector, type LabelConstraint } from "../constraints.ts";
import type { Diagnosis } from "../diagnosis.ts";
import { toSentence } from "../events.ts";

export const NO_PROVISIONER = "kubernetes.io/no-provisioner";
const SELECTED_NODE = "volume.kubernetes.io/selected-node";

export interface PersistentVolume extends KubeObject {
  spec?: {
    storageClassName?: string;
    capacity?: ResourceList;
    accessModes?: string[];
    volumeMode?: string;
    claimRef?: { namespace?: string; name?: string };
    nodeAffinity?: { required?: { nodeSelectorTerms: NodeSelectorTerm[] } };
  };
}

export interface VolumeState {
  /** Of the claim. */
  name: string;
  isEphemeral: boolean;
  claim?: PersistentVolumeClaim;
  /** Of a bound claim. */
  volume?: PersistentVolume;
  /** Another pod that has a ReadWriteOncePod claim. */
  user?: Pod;
  /** Of an unbound claim. */
  storageClass?: StorageClass;
  /** All volumes, if that class cannot make one. */
  offered?: PersistentVolume[];
  /** Newest first. */
  events: Event[];
}

export function listClaimRefs({ metadata, spec }: Pod): Pick<VolumeState, "name" | "isEphemeral">[] {
  return (spec?.volumes ?? []).flatMap(({ name, persistentVolumeClaim, ephemeral }) => {
    if (persistentVolumeClaim) return { name: persistentVolumeClaim.claimName, isEphemeral: false };
    return ephemeral ? { name: `${metadata.name}-${name}`, isEphemeral: true } : [];
  });
}

export function isBound({ metadata, spec }: PersistentVolumeClaim): boolean {
  return !!spec?.volumeName && metadata.annotations?.["pv.kubernetes.io/bind-completed"] !== undefined;
}

/** Undefined unless a volume keeps the pod off every node. */
export function diagnoseVolumes(pod: Pod, volumes: VolumeState[]): Diagnosis | undefined {
  return volumes.map((state) => diagnoseClaim(pod, state)).find(Boolean);
}

/** The scheduler has chosen a node, and waits for a volume to be made there. */
export function diagnoseProvisioning(volumes: VolumeState[]): Diagnosis | undefined {
  for (const { name, claim, storageClass, events } of volumes) {
    const node = claim?.metadata.annotations?.[SELECTED_NODE];
    if (!claim || !node || !storageClass || isBound(claim) || isDeleting(claim)) continue;
    const cause = `The scheduler has chosen the node ${node}, and ${storageClass.provisioner} has made no volume there for the PersistentVolumeClaim ${name}.`;
    return { reason: "VolumeNotBound", cause: `${cause}${quoteEvent(events)}`, fix: suggestProvisioner(storageClass) };
  }
  return undefined;
}

function diagnoseClaim(pod: Pod, state: VolumeState): Diagnosis | undefined {
  const { name, isEphemeral, claim, volume, user, events } = state;
  const subject = `The PersistentVolumeClaim ${name}${isEphemeral ? " of its ephemeral volume" : ""}`;
  if (!claim) {
    const refusal = events.filter(({ reason }) => reason === "FailedBinding");
    return {
      reason: "VolumeClaimNotFound",
      cause: `${subject} does not exist in the namespace ${pod.metadata.namespace}.${quoteEvent(refusal)}`,
      fix: isEphemeral
        ? "kube-controller-manager creates it. Remove what refuses it, such as a quota."
        : "Create it, or correct the pod's claimName.",
    };
  }
  if (isDeleting(claim))
    return {
      reason: "VolumeClaimDeleting",
      cause: `${subject} is being deleted, so no new pod may use it.`,
      fix: "Let the pods that use it end, and create it again. Then create this pod again.",
    };
  if (isEphemeral && !claim.metadata.ownerReferences?.some(({ uid }) => uid === pod.metadata.uid))
    return {
      reason: "VolumeInUse",
      cause: `${subject} exists already, and was not made for this pod.`,
      fix: "Rename the pod or its volume, or delete that claim if it is left over.",
    };
  if (!isBound(claim)) return diagnoseUnbound(subject, claim, state);
  if (!volume)
    return {
      reason: "VolumeNotBound",
      cause: `${subject} has lost its PersistentVolume ${claim.spec?.volumeName}.`,
      fix: "Restore that volume, or create the claim again for an empty one.",
    };
  if (!user) return undefined;
  return {
    reason: "VolumeInUse",
    cause: `${subject} is ReadWriteOncePod, and the pod ${toKey(user.metadata)} has it.`,
    fix: "End that pod, or give this one a claim of its own. In a Deployment, use the strategy Recreate.",
  };
}

function diagnoseUnbound(subject: string, claim: PersistentVolumeClaim, state: VolumeState): Diagnosis | undefined {
  const { storageClass, offered, events } = state;
  const { volumeName, storageClassName } = claim.spec ?? {};
  const build = (why: string, fix: string): Diagnosis => ({
    reason: "VolumeNotBound",
    cause: `${subject} is not bound: ${why}`,
    fix,
  });
  if (volumeName)
    return build(
      `it waits for the PersistentVolume ${volumeName}.${quoteEvent(events)}`,
      "Check that this volume exists, is free and suits the claim.",
    );
  if (!storageClassName)
    return build(
      `it has no StorageClass, ${storageClassName === "" ? "" : "the cluster has no default one, "}and no free PersistentVolume suits it.`,
      storageClassName === ""
        ? "Create a PersistentVolume for it, or create it again with a storageClassName."
        : "Mark a StorageClass as the default, or set the claim's storageClassName.",
    );
  if (!storageClass)
    return {
      reason: "StorageClassNotFound",
      cause: `${subject} is not bound: its StorageClass ${storageClassName} does not exist.`,
      fix: "Create that class, or create the claim again with one that `kubectl get storageclasses` lists.",
    };
  const isDelayed = storageClass.volumeBindingMode === "WaitForFirstConsumer";
  // Such a claim is unbound because the pod has no node, and not the other way round.
  if (isDelayed && (!offered || listSuitableVolumes(claim, offered).length > 0)) return undefined;
  if (offered)
    return build(
      `its StorageClass ${storageClassName} makes no volumes, and no free PersistentVolume suits it.`,
      "Create a PersistentVolume of that class, with the claim's size and access modes.",
    );
  return build(
    `${storageClass.provisioner}, the provisioner of its StorageClass ${storageClassName}, has made no volume for it.${quoteEvent(events)}`,
    suggestProvisioner(storageClass),
  );
}

function listSuitableVolumes(
  { metadata, spec = {} }: PersistentVolumeClaim,
  volumes: PersistentVolume[],
): PersistentVolume[] {
  return volumes.filter((volume) => {
    const { claimRef, storageClassName, capacity = {}, accessModes = [], volumeMode } = volume.spec ?? {};
    if (isDeleting(volume) || volumeMode !== spec.volumeMode || !fits(spec.resources?.requests ?? {}, capacity))
      return false;
    if (claimRef) return claimRef.namespace === metadata.namespace && claimRef.name === metadata.name;
    return (
      storageClassName === spec.storageClassName &&
      (spec.accessModes ?? []).every((mode) => accessModes.includes(mode)) &&
      matchesSelector(fromLabelSelector(spec.selector ?? {}), volume.metadata.labels)
    );
  });
}

/** For volumes that `diagnoseVolumes` has passed. */
export function buildVolumeConstraints(volumes: VolumeState[]): LabelConstraint[] {
  return volumes.flatMap(({ name, claim, volume, storageClass, offered }) => {
    const build = (selectors: Selector[], subject: string, fix: string): LabelConstraint | [] => {
      if (selectors.length === 0 || selectors.some((selector) => selector.length === 0)) return [];
      const rule = `${subject} only on a node with ${describeSelectors(selectors)}.`;
      return { reason: "VolumeNodeConflict", selectors, rule, fix };
    };
    if (volume)
      return build(
        getVolumeSelectors(volume),
        `The PersistentVolume ${volume.metadata.name} of its claim ${name} can be used`,
        "Offer the pod such a node, or move the data to a new volume.",
      );
    if (claim && offered)
      return build(
        listSuitableVolumes(claim, offered).flatMap(getVolumeSelectors),
        `The free PersistentVolumes that suit its claim ${name} can be used`,
        "Offer the pod such a node, or create a volume on a node that it can use.",
      );
    const allowed = (storageClass?.allowedTopologies ?? []).map(({ matchLabelExpressions = [] }): Selector =>
      matchLabelExpressions.map(({ key, values }) => ({ key, operator: "In", values })),
    );
    return build(
      allowed,
      `By its allowedTopologies, the StorageClass ${storageClass?.metadata.name} of its claim ${name} makes volumes`,
      "Offer the pod such a node, or use another StorageClass.",
    );
  });
}

function getVolumeSelectors({ spec }: PersistentVolume): Selector[] {
  const terms = spec?.nodeAffinity?.required?.nodeSelectorTerms;
  return terms ? toNodeSelectors(terms) : [[]];
}

/** A provisioner's failure says more than the controller's notice that it waits for one. */
function quoteEvent(events: Event[]): string {
  const event =
    events.find(({ type }) => type === "Warning") ?? events.find(({ reason }) => reason !== "WaitForFirstConsumer");
  return event ? ` Its last event says: ${toSentence(event.message)}` : "";
}

function suggestProvisioner({ provisioner }: StorageClass): string {
  return `Check that ${provisioner} is installed and has a node to run on, and see its log.`;
}
