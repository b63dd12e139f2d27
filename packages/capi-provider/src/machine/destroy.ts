import { hasFinalizer } from "@nodeyard/kube";
import type { Machine } from "@nodeyard/provider";
import { CapiKey, CapiMachines, isDeleting, type KubeObject, type Resource, Secrets, toKey } from "@nodeyard/types";
import type { ManagementCluster } from "../cluster/management.ts";
import { findObjects, type Found } from "./find.ts";
import { getSecretRef } from "./objects.ts";

interface Target {
  resource: Resource<KubeObject>;
  object: KubeObject;
}

/**
 * A provider needs the Machine to delete its server. Cluster API's finalizer keeps the Machine for that long, and
 * without the finalizer the infrastructure machine must go first.
 */
export function selectNextToDelete({ capiMachine, infrastructure, resource }: Found): Target | undefined {
  const isKept = capiMachine !== undefined && hasFinalizer(capiMachine, CapiKey.machineFinalizer);
  if (infrastructure && (!isKept || isDeleting(infrastructure))) return { resource, object: infrastructure };
  return capiMachine && { resource: CapiMachines, object: capiMachine };
}

/** No finalizer is ever removed: it is the only sign that a server may still run. */
export async function destroy(
  management: ManagementCluster,
  machine: Machine,
  timeoutMs: number,
): Promise<"going" | "gone"> {
  const { client } = management;
  const next = selectNextToDelete(await findObjects(management, machine));
  if (!next) {
    // Last, because some providers read it while they delete.
    await client.delete(Secrets, getSecretRef(machine));
    return "gone";
  }
  const { metadata } = next.object;
  if (!metadata.deletionTimestamp) await client.delete(next.resource, metadata);
  else if (Date.now() - Date.parse(metadata.deletionTimestamp) > timeoutMs) {
    throw new Error(
      `The ${next.resource.kind} ${toKey(metadata)} has been held by ${metadata.finalizers?.join(", ")} since ${metadata.deletionTimestamp}. See its conditions, and check that its controller runs.`,
    );
  }
  return "going";
}
