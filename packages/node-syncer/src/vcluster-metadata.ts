// The labels and annotations that vCluster's real and fake node syncers write to a Node.
import { type Node, NodeLabel, type Taint, VClusterLabel } from "@nodeyard/types";
import * as z from "zod";

/** Each lists, one per line, the keys that vCluster copied from the host. */
export const MANAGED_LABELS = "vcluster.loft.sh/managed-labels";
export const MANAGED_ANNOTATIONS = "vcluster.loft.sh/managed-annotations";
/** The host's taints, as a JSON list of JSON texts. */
const ORIGINAL_TAINTS = "vcluster.loft.sh/original-taints";

export const BETA_ARCH_LABEL = "beta.kubernetes.io/arch";
export const BETA_OS_LABEL = "beta.kubernetes.io/os";
const FAKE_LABELS = [NodeLabel.hostname, NodeLabel.arch, NodeLabel.os, BETA_ARCH_LABEL, BETA_OS_LABEL];

const taintSchema = z.object({ key: z.string(), effect: z.string() });

/** The parts of a Node that vCluster wrote, and not the tenant. */
export interface VClusterParts {
  labels: string[];
  annotations: string[];
  taints: Taint[];
  /** vCluster undoes a tenant's cordon of a real node, so one that is there is the host's. */
  hasHostSpec: boolean;
}

/** When vCluster's fake syncer takes over a Node, it adds no label, only its own hostname. */
export function isWrittenByVCluster({ metadata, status }: Node, tenantName: string): boolean {
  const { labels = {}, annotations = {} } = metadata;
  return (
    labels[VClusterLabel.fakeNode] === "true" ||
    labels[VClusterLabel.managedBy] === tenantName ||
    MANAGED_LABELS in annotations ||
    (status?.addresses ?? []).some(({ address }) => address.endsWith(".nodes.vcluster.com"))
  );
}

export function findVClusterParts({ metadata: { labels = {}, annotations = {} } }: Node): VClusterParts {
  const readKeys = (key: string): string[] => annotations[key]?.split("\n") ?? [];
  const fakeLabels = labels[VClusterLabel.fakeNode] ? FAKE_LABELS : [];
  return {
    labels: [VClusterLabel.fakeNode, VClusterLabel.managedBy, ...fakeLabels, ...readKeys(MANAGED_LABELS)],
    annotations: [MANAGED_LABELS, MANAGED_ANNOTATIONS, ORIGINAL_TAINTS, ...readKeys(MANAGED_ANNOTATIONS)],
    taints: parseTaints(annotations[ORIGINAL_TAINTS]),
    hasHostSpec: VClusterLabel.managedBy in labels || MANAGED_LABELS in annotations,
  };
}

function parseTaints(text = "[]"): Taint[] {
  try {
    return z
      .array(z.string())
      .parse(JSON.parse(text))
      .map((each) => taintSchema.parse(JSON.parse(each)));
  } catch {
    // The tenant can write anything there.
    return [];
  }
}
