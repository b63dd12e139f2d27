import type { KubeletConfig, Pool } from "@nodeyard/config/karpenter-shim";
import {
  computeDefaultCost,
  computeDigest,
  NodeLabel,
  type PublishedType,
  type ResourceList,
  sumResources,
} from "@nodeyard/types";
import type { KubeletSettings } from "./kubelet-settings.ts";
import { expandRequirements, listChoices, listLabelKeys, narrowChoices, type PropertyChoice } from "./properties.ts";
import { computeSize, findSizeProblem, type Size } from "./size.ts";
import { type Purchase, resolvePurchase } from "./spot.ts";

/** A provider's node type, as one pool may use it. */
export interface MachineType
  extends
    Size,
    Omit<Purchase, "withheld">,
    Pick<PublishedType, "name" | "available" | "full" | "reason" | "templateHash"> {
  cost: number;
  choices: PropertyChoice[];
  /** The values that each label of its nodes can have. */
  labels: Map<string, string[]>;
  zones: string[];
  /** A fingerprint of its size and its kubelet's settings. */
  shape: string;
}

/** What decides whether two machines have the same allocatable resources. */
export type TypeVersion = Pick<MachineType, "name" | "templateHash" | "shape">;

/** Undefined if the pool's requirements rule the type out, or do not ask for its capacity type. */
export function buildMachineType(
  published: PublishedType,
  pool: Pool,
  kubelet: { written: KubeletConfig; effective: KubeletSettings },
  getMeasured: (version: TypeVersion) => ResourceList | undefined,
): MachineType | undefined {
  const purchase = resolvePurchase(published, pool);
  if (!purchase) return undefined;
  const { withheld, ...capacity } = purchase;
  const choices = narrowChoices(listChoices(published, pool, capacity.capacityType), expandRequirements(pool));
  if (!choices) return undefined;
  const { name, resources, overhead, templateHash, available, full, reason } = published;
  const labels = new Map(choices.flatMap((choice) => listLabelKeys(choice).map((key) => [key, choice.values])));
  // Karpenter cannot use an offering that has no zone.
  const zones = labels.get(NodeLabel.zone) ?? ["global"];
  labels.set(NodeLabel.zone, zones);
  const shape = computeDigest({
    resources: normalize(resources),
    reserved: normalize(overhead?.kubeReserved),
    kubelet: kubelet.written,
  });
  const size = computeSize(published, kubelet.effective, getMeasured({ name, templateHash, shape }));
  const cost = published.cost ?? computeDefaultCost(resources);
  const problem = withheld ?? findSizeProblem(size);
  const state = problem ? { available: 0, full: false, reason: problem } : { available, full, reason };
  return { ...size, ...state, ...capacity, name, cost, templateHash, choices, labels, zones, shape };
}

/** Writing 2048Mi for 2Gi must not replace any node. */
function normalize(resources: ResourceList = {}): ResourceList {
  return sumResources([resources]);
}
