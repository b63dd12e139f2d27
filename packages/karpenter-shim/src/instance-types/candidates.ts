import { listLabelKeys, type MachineType, type PoolInstanceTypes } from "@nodeyard/auto-nodes/pools";
import { fits, type Labels, type NodeClaim, NodeLabel, type Requirement, satisfies } from "@nodeyard/types";
import { buildCapacityLabels } from "../workarounds/capacity-reservations.ts";
import { dropSpotRequirement } from "../workarounds/spot-requirement.ts";

/** One machine that could be claimed: a type, with a value for each of its choices. */
export interface Candidate {
  type: MachineType;
  zone: string;
  labels: Labels;
  /** For the claim: the pool's own, and what was chosen. */
  properties: Record<string, string>;
}

/** What can serve a NodeClaim, cheapest first. Its requirements only filter: no value of the tenant's is taken. */
export function* listCandidates(
  nodeClaim: NodeClaim,
  poolTypes: PoolInstanceTypes,
  labelKeys: Set<string>,
): Generator<Candidate> {
  // Requirements on other keys are for labels that Karpenter sets.
  const requirements = dropSpotRequirement(nodeClaim.spec.requirements, poolTypes.types).filter(({ key }) =>
    labelKeys.has(key),
  );
  for (const type of poolTypes.types) {
    if (!fits(nodeClaim.spec.resources?.requests ?? {}, type.allocatable)) continue;
    for (const zone of type.zones) {
      const candidate = buildCandidate(poolTypes, type, zone, requirements);
      const labels: Labels = { ...nodeClaim.metadata.labels, ...candidate.labels };
      if (requirements.every((requirement) => satisfies(requirement, labels[requirement.key]))) yield candidate;
    }
  }
}

function buildCandidate(
  { pool }: PoolInstanceTypes,
  type: MachineType,
  zone: string,
  requirements: Requirement[],
): Candidate {
  const labels: Labels = {};
  const properties = { ...pool.properties };
  for (const choice of type.choices) {
    const { keys, values, isOpen } = choice;
    const isWanted = (value: string): boolean =>
      keys.includes(NodeLabel.zone) && values.includes(zone)
        ? value === zone
        : requirements.every((requirement) => !keys.includes(requirement.key) || satisfies(requirement, value));
    const value = values.find(isWanted) ?? values[0] ?? "";
    for (const key of listLabelKeys(choice)) labels[key] = value;
    if (isOpen) properties[keys[0] ?? ""] = value;
  }
  return {
    type,
    zone,
    properties,
    labels: { ...labels, [NodeLabel.zone]: zone, ...buildCapacityLabels(pool, type, type.capacityType) },
  };
}
