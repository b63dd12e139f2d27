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
  /** Whom it was made for, as namespace/name. */
  tenant: z.string().optional(),
});

/** What the syncer last put on a Node. All else there is the tenant's, and stays. */
export type SyncRecord = z.infer<typeof recordSchema>;

export function isOwned({ metadata }: Node): boolean {
  return metadata.labels?.[VClusterLabel.controlledBy] === OWNER_LABELS[VClusterLabel.controlledBy];
}

export type Owner = "none" | "nodeyard" | "vcluster" | "other";

/** vCluster makes a Node of its own when it sees a pod's node first, and takes over one of ours that loses its label. */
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
    // The tenant can write anything there. It then keeps what would have been removed.
    return recordSchema.parse({});
  }
}

/** All on a Node that is not the tenant's: what the syncer put there, and what vCluster did. */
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
