import {
  CAPACITY_TYPE_LABEL,
  type CapacityType,
  computeDefaultCost,
  findUnitMistake,
  type NodeProvider,
  type NodeTypeSpec,
  type PublishedType,
} from "@nodeyard/types";

/** A node type as the back end can build it now. With `available: 0`, `reason` and `message` say why not. */
export type Offer = PublishedType & Pick<NodeTypeSpec, "maxCapacity">;

/** The part of an offer that a NodeProvider's spec gives. */
export function buildDeclaredOffer(type: NodeTypeSpec): Offer {
  const { name, resources = {}, properties, overhead, cost, capacityType, maxCapacity } = type;
  return { name, resources, properties, overhead, cost, capacityType, maxCapacity };
}

export function isMissingSize({ resources }: NodeTypeSpec): boolean {
  return resources?.cpu === undefined || resources.memory === undefined;
}

/** What a NodeProvider's status says of a type that has this many `machines`. */
export function buildPublishedType(
  provider: NodeProvider,
  { maxCapacity, ...offer }: Offer,
  machines: number,
): PublishedType {
  const properties = { ...provider.spec.properties, ...offer.properties };
  const ignored = findIgnoredCapacityProperty({ ...offer, properties });
  const type = {
    ...offer,
    properties,
    cost: offer.cost ?? computeDefaultCost(offer.resources),
    ...(ignored && { warnings: [...(offer.warnings ?? []), ignored] }),
  };
  const [unitError] = Object.entries(offer.resources).flatMap(([name, amount]) => findUnitMistake(name, amount) ?? []);
  if (unitError)
    return {
      ...type,
      available: 0,
      full: false,
      // A typo must not replace the type's nodes.
      templateHash: undefined,
      reason: "InvalidResources",
      message: `Node type ${offer.name}: ${unitError}`,
    };
  if (maxCapacity === undefined || offer.available === 0) return type;
  const available = Math.min(offer.available ?? Infinity, Math.max(0, maxCapacity - machines));
  return {
    ...type,
    available,
    ...(available === 0 && { full: true, ...buildMaxCapacityRefusal(offer.name, maxCapacity) }),
  };
}

/** The field, or else what the type's properties say. */
export function getCapacityType({
  capacityType,
  properties,
}: Pick<Offer, "capacityType" | "properties">): CapacityType {
  return capacityType ?? (properties?.[CAPACITY_TYPE_LABEL] === "spot" ? "spot" : "on-demand");
}

/** It is no reason to stop the type, which may have nodes from before the property meant anything. */
function findIgnoredCapacityProperty(type: PublishedType): string | undefined {
  const value = type.properties?.[CAPACITY_TYPE_LABEL];
  const actual = getCapacityType(type);
  if (value === undefined || value === actual) return undefined;
  return `Its machines are all ${actual}, whatever the property ${CAPACITY_TYPE_LABEL} says. Remove that, and write one type for each capacityType.`;
}

export function buildMaxCapacityRefusal(typeName: string, maxCapacity: number): { reason: string; message: string } {
  const message = `Node type ${typeName} has reached its maxCapacity of ${maxCapacity}. Raise it, or wait until a machine is deleted.`;
  return { reason: "MaxCapacityReached", message };
}
