// Which tenant Nodes are the syncer's, and which parts of them.
import { GROUP, type Node, type Taint, VClusterLabel } from "@nodeyard/types";
import * as z from "zod";
import { findVClusterParts, isWrittenByVCluster } from "./vcluster-metadata.ts";

/** vCluster leaves a Node with this label alone. */
export const OWNER_LABELS = { [VClusterLabel.controlledBy]: "nodeyard" };

export const RECORD_ANNOTATION = `${GROUP}/synced`;

const keys = z.array(z.string()).default([]);
const recordSchema = z.object({
  labels: keys,
  annotations: keys,
  taints: keys,
  isCordoned: z.boolean().default(false),
  wasOnHost: z.boolean().default(false),
  /** The tenant that it was synced for, as namespace/name. */
  tenant: z.string().optional(),
});

/** What the syncer last wrote to a Node, stored in an annotation. Everything else is the tenant's, and stays. */
export type SyncRecord = z.infer<typeof recordSchema>;

export function isOwned({ metadata }: Node): boolean {
  return metadata.labels?.[VClusterLabel.controlledBy] === OWNER_LABELS[VClusterLabel.controlledBy];
}

export type Owner = "none" | "nodeyard" | "vcluster" | "other";

/** vCluster creates a Node if it sees a pod's node first, and takes over one of the syncer's that loses its label. */
export function findOwner(node: Node | undefined, tenantName: string): Owner {
  if (!node) return "none";
  if (isOwned(node)) return "nodeyard";
  const { labels = {}, annotations = {} } = node.metadata;
  if (labels[VClusterLabel.controlledBy]) return "other";
  return RECORD_ANNOTATION in annotations || isWrittenByVCluster(node, tenantName) ? "vcluster" : "other";
}

export function readSyncRecord({ metadata: { annotations } }: Node): SyncRecord {
  try {
    return recordSchema.parse(JSON.parse(annotations?.[RECORD_ANNOTATION] ?? "{}"));
  } catch {
    // The tenant can write anything there. Without a record, nothing is removed from its Node.
    return recordSchema.parse({});
  }
}

/** The parts of a Node that the syncer or vCluster wrote, and not the tenant. */
export function findSyncedParts(node: Node): SyncRecord {
  const [record, vcluster] = [readSyncRecord(node), findVClusterParts(node)];
  return {
    labels: [...record.labels, ...vcluster.labels],
    annotations: [...record.annotations, ...vcluster.annotations],
    taints: [...record.taints, ...vcluster.taints.map(getTaintId)],
    isCordoned: record.isCordoned || vcluster.hasHostSpec,
    wasOnHost: record.wasOnHost,
  };
}

/** A node has at most one taint for each key and effect. */
export function getTaintId({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}
