// The names and labels that tie objects to their machine.
import { isOwned, type Machine } from "@nodeyard/provider";
import { type KubeObject, NodeyardLabel, type ObjectRef } from "@nodeyard/types";

export function getVmRef({ location }: Machine): ObjectRef {
  return { namespace: location.namespace, name: location.name ?? "" };
}

export function getSecretRef(machine: Machine): ObjectRef {
  const { namespace, name } = getVmRef(machine);
  // With a suffix, because the claim's own join Secret may be in the same namespace.
  return { namespace, name: `${name}-cloud-init` };
}

function getDiskSuffix({ claim }: Machine): string {
  return `-${claim.metadata.uid?.slice(0, 8)}`;
}

/** With a part of the claim's UID, so that no VM gets the disk of an earlier one of the same name. */
export function getDiskName(machine: Machine, disk: string): string {
  return `${getVmRef(machine).name}-${disk}${getDiskSuffix(machine)}`;
}

export function getListScope({ claim, location }: Machine): { namespace?: string; labelSelector: string } {
  return { namespace: location.namespace, labelSelector: `${NodeyardLabel.claimUid}=${claim.metadata.uid}` };
}

/** Labels are not enough for a disk: its clone or its restored backup has them too. */
export function isOwnedDisk(disk: KubeObject, machine: Machine): boolean {
  const { name } = disk.metadata;
  return (
    isOwned(disk, machine) && name.startsWith(`${getVmRef(machine).name}-`) && name.endsWith(getDiskSuffix(machine))
  );
}
