import { getNodeLabels, UNKNOWN_ZONE } from "@nodeyard/auto-nodes/pools";
import type { Client, EventRecorder } from "@nodeyard/kube";
import { type Labels, NodeClaims, NodeLabel, Nodes } from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import { CLOUD_LABEL_PAIRS } from "../cloud-label-keys.ts";
import type { Machine, Step } from "./steps.ts";

/**
 * Puts back the type's name, zone and region. Karpenter prices a node by them, and would launch machine after machine for a
 * pod that selects one. A zone or region that the type does not name stays the cloud's.
 */
export class CloudLabelsStep implements Step {
  constructor(private readonly deps: { tenant: Client; nodes: NodeLister; events: Pick<EventRecorder, "record"> }) {}

  async reconcile({ claim, nodeClaim }: Machine): Promise<void> {
    const { tenant, nodes, events } = this.deps;
    const [node] = nodes.byIndex("claim", claim.metadata.name);
    const current = node?.metadata.labels ?? {};
    const labels = buildRestoredLabels(current, getNodeLabels(claim));
    if (!node || Object.keys(labels).length === 0) return;
    await tenant.patch(Nodes, node.metadata, { metadata: { uid: node.metadata.uid, labels } });
    for (const [old, key] of CLOUD_LABEL_PAIRS.filter(
      ([each, name]) => labels[each] && name !== NodeLabel.instanceType,
    )) {
      const message = `The cloud's controller gave the node ${key}=${current[old]}, and its type has ${labels[key]}, which stays. Volumes need the cloud's name: give the type that, and have the provider build the machine there.`;
      await events.record(NodeClaims, nodeClaim, { type: "Warning", reason: "TopologyMismatch", message });
    }
  }
}

/** The controller copies an old label over its new one at every change of the Node, so both are written at once. */
export function buildRestoredLabels(current: Labels, promised: Labels): Labels {
  const entries = CLOUD_LABEL_PAIRS.flatMap(([old, key]) => {
    const wanted = promised[key];
    if (!wanted || (key === NodeLabel.zone && wanted === UNKNOWN_ZONE)) return [];
    const keys = [old, key].filter((each) => current[each] !== undefined);
    return keys.some((each) => current[each] !== wanted) ? keys.map((each) => [each, wanted]) : [];
  });
  return Object.fromEntries(entries) as Labels;
}
