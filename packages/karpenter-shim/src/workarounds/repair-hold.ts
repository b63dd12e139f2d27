// Karpenter also repairs a node that has never been Ready, which would cut a longer initTimeout short.
import type { Client } from "@nodeyard/kube";
import { GROUP, type Node, Nodes } from "@nodeyard/types";

const DO_NOT_REPAIR = "karpenter.sh/do-not-repair";
/** Tells the shim's hold from one that the tenant has set. */
const HELD = `${GROUP}/initialising`;

/** What the cache of Nodes must keep. */
export const REPAIR_ANNOTATIONS = [DO_NOT_REPAIR, HELD];

export async function holdRepair(tenant: Client, nodes: Node[]): Promise<void> {
  for (const { metadata } of nodes) {
    if (metadata.annotations?.[DO_NOT_REPAIR] !== "true")
      await tenant.patch(Nodes, metadata, { metadata: { annotations: { [DO_NOT_REPAIR]: "true", [HELD]: "true" } } });
  }
}

export async function releaseRepair(tenant: Client, nodes: Node[]): Promise<void> {
  for (const { metadata } of nodes) {
    if (metadata.annotations?.[HELD])
      await tenant.patch(Nodes, metadata, { metadata: { annotations: { [DO_NOT_REPAIR]: null, [HELD]: null } } });
  }
}
