import { findMachineType } from "@nodeyard/auto-nodes/pools";
import type { Client } from "@nodeyard/kube";
import {
  CAPACITY_TYPE_LABEL,
  getChargedResources,
  type KubeObject,
  type Labels,
  NodeClaims,
  Nodes,
  RESERVATION_LABEL,
  type Resource,
  VClusterLabel,
} from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import type { InstanceTypeResolver } from "../../instance-types/resolver.ts";
import {
  buildCapacityLabels,
  type CapacityLabels,
  findReplacementType,
} from "../../workarounds/capacity-reservations.ts";
import type { Machine, Step } from "./steps.ts";

interface Dependencies {
  tenant: Client;
  nodes: NodeLister;
  resolver: Pick<InstanceTypeResolver, "findPoolTypes">;
}

/** deleteFirst must also hold for the nodes that were launched before it was set, and every node names its provider. */
export class LabelsStep implements Step {
  constructor(private readonly deps: Dependencies) {}

  async reconcile({ claim, nodeClaim }: Machine): Promise<void> {
    const { tenant, nodes, resolver } = this.deps;
    const poolTypes = resolver.findPoolTypes(claim.spec.pool);
    if (!poolTypes) return;
    const type = findMachineType(poolTypes, claim);
    const reservedType = type ?? findReplacementType(poolTypes, getChargedResources(claim));
    const wanted = buildCapacityLabels(poolTypes.pool, reservedType, claim.spec.capacityType);
    const provider = type?.labels.get(VClusterLabel.nodeProvider)?.[0];
    const relabel = async (resource: Resource<KubeObject>, { metadata }: KubeObject): Promise<void> => {
      const labels = buildLabelPatch(metadata.labels ?? {}, wanted, provider);
      if (labels) await tenant.patch(resource, metadata, { metadata: { labels } });
    };
    await relabel(NodeClaims, nodeClaim);
    for (const node of nodes.byIndex("claim", claim.metadata.name)) await relabel(Nodes, node);
  }
}

/** Undefined if nothing needs to change. A provider label that is there already stays, whatever its value. */
export function buildLabelPatch(
  current: Labels,
  wanted: CapacityLabels,
  provider: string | undefined,
): Record<string, string | null> | undefined {
  const isCurrent = ([CAPACITY_TYPE_LABEL, RESERVATION_LABEL] as const).every((key) => current[key] === wanted[key]);
  const lacksProvider = provider && !Object.hasOwn(current, VClusterLabel.nodeProvider);
  if (isCurrent && !lacksProvider) return undefined;
  return {
    ...wanted,
    [RESERVATION_LABEL]: wanted[RESERVATION_LABEL] ?? null,
    ...(lacksProvider && { [VClusterLabel.nodeProvider]: provider }),
  };
}
