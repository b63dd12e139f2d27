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
import { type Choice, choicesOf, labelKeysOf, narrow, requirementsOf } from "./properties.ts";
import { type Size, sizeOf, sizeProblemOf } from "./size.ts";

/** A provider's node type, as one pool may use it. */
export interface MachineType
  extends Size, Pick<PublishedType, "name" | "available" | "full" | "reason" | "templateHash"> {
  cost: number;
  choices: Choice[];
  /** The values that each label of its nodes can have. */
  labels: Map<string, string[]>;
  zones: string[];
  /** A fingerprint of its size and its kubelet's settings. */
  shape: string;
}

/** What decides whether two machines have the same room for pods. */
export type Build = Pick<MachineType, "name" | "templateHash" | "shape">;

/** Undefined if the pool's requirements rule the type out. */
export function machineTypeOf(
  published: PublishedType,
  pool: Pool,
  kubelet: { written: KubeletConfig; effective: KubeletSettings },
  measuredOn: (build: Build) => ResourceList | undefined,
): MachineType | undefined {
  const choices = narrow(choicesOf(published, pool), requirementsOf(pool));
  if (!choices) return undefined;
  const { name, resources, overhead, templateHash, available, full, reason } = published;
  const labels = new Map(choices.flatMap((choice) => labelKeysOf(choice).map((key) => [key, choice.values])));
  // Karpenter cannot use an offering that has no zone.
  const zones = labels.get(NodeLabel.zone) ?? ["global"];
  labels.set(NodeLabel.zone, zones);
  const shape = computeDigest({
    resources: normalised(resources),
    reserved: normalised(overhead?.kubeReserved),
    kubelet: kubelet.written,
  });
  const size = sizeOf(published, kubelet.effective, measuredOn({ name, templateHash, shape }));
  const cost = published.cost ?? computeDefaultCost(resources);
  const problem = sizeProblemOf(size);
  const state = problem ? { available: 0, full: false, reason: problem } : { available, full, reason };
  return { ...size, ...state, name, cost, templateHash, choices, labels, zones, shape };
}

/** Writing 2048Mi for 2Gi must not replace any node. */
function normalised(resources: ResourceList = {}): ResourceList {
  return sumResources([resources]);
}
