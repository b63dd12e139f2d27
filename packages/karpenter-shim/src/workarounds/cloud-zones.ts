// Gives a price to a node whose type names no zone and whose cloud's controller has given it one, by unavailable offerings.
//
// Upstream: `ResolveOfferingPrice` in utils/disruption/disruption.go looks for an offering in the Node's zone. With none the
//   node costs nothing, and is never replaced by a cheaper one.
// Test: e2e/auto-nodes/native-ids-controller.test.ts, "is replaced by a cheaper one, in a zone that its type does not name".
import { UNKNOWN_ZONE } from "@nodeyard/auto-nodes/pools";
import { type MachineClaim, NodeLabel, type Requirement } from "@nodeyard/types";
import type { InstanceType } from "../bridge/protocol.ts";
import type { NodeLister } from "../informers.ts";

/** The tenant writes these labels, and each zone adds offerings to every type. */
const MAX_ZONES = 12;

export function listCloudZones(claims: MachineClaim[], nodes: NodeLister): string[] {
  const zones = claims
    .filter(({ spec }) => spec.nativeProviderID)
    .flatMap(({ metadata }) => nodes.byIndex("claim", metadata.name)[0]?.metadata.labels?.[NodeLabel.zone] ?? []);
  return [...new Set(zones)]
    .filter((zone) => zone !== UNKNOWN_ZONE)
    .sort()
    .slice(0, MAX_ZONES);
}

export function addCloudZones(type: InstanceType, zones: string[]): InstanceType {
  const isUnknown = ({ key, values }: Requirement): boolean => key === NodeLabel.zone && values?.[0] === UNKNOWN_ZONE;
  const added = type.offerings
    .filter(({ requirements }) => requirements.some(isUnknown))
    .flatMap((offering) =>
      zones.map((zone) => ({
        ...offering,
        available: false,
        requirements: offering.requirements.map((each) => (isUnknown(each) ? { ...each, values: [zone] } : each)),
      })),
    );
  return { ...type, offerings: [...type.offerings, ...added] };
}
