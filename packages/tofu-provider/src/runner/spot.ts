import { CAPACITY_TYPE_LABEL } from "@nodeyard/types";
import { findMachineResource, getMachineType } from "./machine-resource.ts";
import type { State } from "./state.ts";
import { RunError } from "./tofu.ts";

/** A module that ignores the capacity type would cost the on-demand price, and be counted at the spot one. Doubt passes. */
export function requireSpot(state: State): void {
  const machine = findMachineResource(state);
  if (typeof machine === "string" || !getMachineType(machine).isOnDemand?.(machine.attributes)) return;
  throw new RunError({
    reason: "NotSpot",
    message: `The claim is for a spot machine, and the module has built ${machine.address} on demand. Have it ask for spot when var.vcluster.properties["${CAPACITY_TYPE_LABEL}"] is "spot". Or remove the type's capacityType.`,
  });
}
