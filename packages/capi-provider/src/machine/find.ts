import { isOwned, type Machine } from "@nodeyard/provider";
import {
  type CapiMachine,
  CapiMachines,
  type InfrastructureMachine,
  type KubeObject,
  type Resource,
} from "@nodeyard/types";
import type { ManagementCluster } from "../cluster/management.ts";
import { getMachineRef } from "./objects.ts";

export interface Found {
  capiMachine?: CapiMachine;
  infrastructure?: InfrastructureMachine;
  /** The infrastructure machine's. */
  resource: Resource<InfrastructureMachine>;
}

/** Live reads. An object is missing only if the API server says so, or if it is another claim's. */
export async function findObjects(management: ManagementCluster, machine: Machine): Promise<Found> {
  const keepOwned = <T extends KubeObject>(object?: T): T | undefined =>
    object && isOwned(object, machine) ? object : undefined;
  const capiMachine = await management.client.get(CapiMachines, getMachineRef(machine));
  const { resource, object } = await management.getInfrastructure(machine.location);
  return { capiMachine: keepOwned(capiMachine), infrastructure: keepOwned(object), resource };
}
