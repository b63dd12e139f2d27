import type { Client } from "@nodeyard/kube";
import { isOwned, type Machine } from "@nodeyard/provider";
import type { KubeObject, Resource } from "@nodeyard/types";
import { getVmRef } from "../template/ownership.ts";

/** Reads the object live, and returns it only if the machine owns it. */
export async function findOwned<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  machine: Machine,
  ref = getVmRef(machine),
): Promise<T | undefined> {
  const object = await client.get(resource, ref);
  return object && isOwned(object, machine) ? object : undefined;
}
