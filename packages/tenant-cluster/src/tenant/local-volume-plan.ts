// What local volumes ask of their nodes and of their provisioner.
import {
  clusterScoped,
  GROUP,
  isConditionTrue,
  isDeleting,
  type KubeObject,
  type Node,
  NodeLabel,
  type NodeSelectorTerm,
  type PersistentVolumeClaim,
} from "@nodeyard/types";
import { PROVISIONER_NAME } from "./add-ons/local-path.ts";

export interface PersistentVolume extends KubeObject {
  spec?: {
    persistentVolumeReclaimPolicy?: string;
    nodeAffinity?: { required?: { nodeSelectorTerms: NodeSelectorTerm[] } };
  };
  status?: { phase?: string };
}

export const PersistentVolumes = clusterScoped<PersistentVolume>("v1", "PersistentVolume");

export const Annotation = {
  claimProvisioner: "volume.kubernetes.io/storage-provisioner",
  selectedNode: "volume.kubernetes.io/selected-node",
  volumeProvisioner: "pv.kubernetes.io/provisioned-by",
  volumeNode: "local.path.provisioner/selected-node",
  doNotDisrupt: "karpenter.sh/do-not-disrupt",
  /** Says that `doNotDisrupt` is the sidecar's. */
  holdsVolumes: `${GROUP}/holds-local-volumes`,
} as const;

export interface VolumeState {
  nodes: Node[];
  claims: PersistentVolumeClaim[];
  volumes: PersistentVolume[];
}

/** Undefined for another provisioner's volume. */
function getVolumeNode({ metadata: { annotations = {} }, spec }: PersistentVolume): string | undefined {
  if (annotations[Annotation.volumeProvisioner] !== PROVISIONER_NAME) return undefined;
  const [term] = spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  return annotations[Annotation.volumeNode] ?? term?.matchExpressions?.[0]?.values?.[0];
}

function isAwaitingDeletion({ spec, status }: PersistentVolume): boolean {
  return status?.phase === "Released" && spec?.persistentVolumeReclaimPolicy === "Delete";
}

function getAwaitedNode(claim: PersistentVolumeClaim): string | undefined {
  const { annotations = {} } = claim.metadata;
  const isWaiting = annotations[Annotation.claimProvisioner] === PROVISIONER_NAME && !claim.spec?.volumeName;
  return isWaiting && !isDeleting(claim) ? annotations[Annotation.selectedNode] : undefined;
}

function getHostname({ metadata }: Node): string {
  return metadata.labels?.[NodeLabel.hostname] ?? metadata.name;
}

/**
 * The hostname of the node on which the provisioner runs, or undefined if it has no work. Karpenter claims no machine for a
 * pod that names a host, and the scheduler cannot put it on a dead one.
 */
export function selectProvisionerHost({ nodes, claims, volumes }: VolumeState, current?: string): string | undefined {
  const names = new Set([...claims.map(getAwaitedNode), ...volumes.filter(isAwaitingDeletion).map(getVolumeNode)]);
  const waiting = nodes.filter(({ metadata }) => names.has(metadata.name));
  if (waiting.length === 0) return undefined;
  // A move would interrupt its work.
  const candidates = [...nodes.filter((node) => getHostname(node) === current), ...waiting];
  const chosen = candidates.find((node) => isConditionTrue(node, "Ready") && !isDeleting(node)) ?? waiting[0];
  return chosen && getHostname(chosen);
}

/** Karpenter ignores a local volume's node, and would move its pod to one that lacks the data. */
export function planNodeAnnotations({
  nodes,
  volumes,
}: Omit<VolumeState, "claims">): { node: Node; annotations: Record<string, string | null> }[] {
  const holders = new Set(volumes.filter((volume) => !isAwaitingDeletion(volume)).map(getVolumeNode));
  return nodes.flatMap((node) => {
    const { name, annotations = {} } = node.metadata;
    const isHolder = holders.has(name);
    const needsChange = isHolder ? !(Annotation.doNotDisrupt in annotations) : Annotation.holdsVolumes in annotations;
    const value = isHolder ? "true" : null;
    return needsChange
      ? { node, annotations: { [Annotation.doNotDisrupt]: value, [Annotation.holdsVolumes]: value } }
      : [];
  });
}
