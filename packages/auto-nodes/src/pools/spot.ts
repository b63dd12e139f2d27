// Which types are spot, and which pools may use them. Only the host's settings decide either.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { CAPACITY_TYPE_LABEL, type CapacityType, type PublishedType, satisfies } from "@nodeyard/types";

export interface Purchase {
  capacityType: CapacityType;
  /** Only a property makes the type spot. Its machines from before claims had a capacity type run as on-demand. */
  isSpotByProperty?: boolean;
  /** Why the pool can launch none of it. It stays in the pool as on-demand, so that such machines do not drift. */
  withheld?: "SpotNotAllowed" | "SpotWithDeleteFirst";
}

/** How a pool gets a type's machines. Undefined for a spot type that is not for this pool. */
export function resolvePurchase(type: PublishedType, pool: Pool): Purchase | undefined {
  const isSpotByProperty =
    !type.capacityType && { ...type.properties, ...pool.properties }[CAPACITY_TYPE_LABEL] === "spot";
  if (type.capacityType !== "spot" && !isSpotByProperty) return { capacityType: "on-demand" };
  if (!allowsSpot(pool))
    return isSpotByProperty ? { capacityType: "on-demand", withheld: "SpotNotAllowed" } : undefined;
  // Such a pool's types are capacity reservations, which Karpenter always prefers to spot.
  if (pool.deleteFirst && pool.quantity === undefined)
    return { capacityType: "on-demand", withheld: "SpotWithDeleteFirst" };
  return { capacityType: "spot", isSpotByProperty };
}

/** A pool must ask for spot. A requirement that merely does not exclude it, such as Exists, is not enough. */
export function allowsSpot({ requirements, properties }: Pick<Pool, "requirements" | "properties">): boolean {
  const relevant = requirements.filter(({ key }) => key === CAPACITY_TYPE_LABEL);
  const isAskedFor =
    properties[CAPACITY_TYPE_LABEL] === "spot" ||
    relevant.some((each) => each.values?.includes("spot") || !satisfies(each, "on-demand"));
  return isAskedFor && relevant.every((each) => satisfies(each, "spot"));
}
