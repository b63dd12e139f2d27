// The names and labels that tie objects to their machine.
import type { Machine } from "@nodeyard/provider";
import { GROUP, type KubeObject, type Labels, NodeyardLabel, type ObjectRef, toKey } from "@nodeyard/types";

const CLAIM_NAMESPACE_LABEL = `${GROUP}/claim-namespace`;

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

export function getOwnerLabels({ claim: { metadata } }: Machine): Labels {
  const { namespace = "", name, uid = "" } = metadata;
  return { [NodeyardLabel.claimUid]: uid, [NodeyardLabel.claim]: name, [CLAIM_NAMESPACE_LABEL]: namespace };
}

export function getListScope({ claim, location }: Machine): { namespace?: string; labelSelector: string } {
  return { namespace: location.namespace, labelSelector: `${NodeyardLabel.claimUid}=${claim.metadata.uid}` };
}

export function getClaimKey({ metadata: { labels = {} } }: KubeObject): string | undefined {
  const name = labels[NodeyardLabel.claim];
  return name && toKey({ namespace: labels[CLAIM_NAMESPACE_LABEL], name });
}

/** A name is not enough: someone else may have used it. Nor is a UID, which a restored claim supplies itself. */
export function isOwned(object: KubeObject, { claim }: Machine): boolean {
  const { labels = {} } = object.metadata;
  return labels[NodeyardLabel.claimUid] === claim.metadata.uid && getClaimKey(object) === toKey(claim.metadata);
}

/** Labels are not enough for a disk: its clone or its restored backup has them too. */
export function isOwnedDisk(disk: KubeObject, machine: Machine): boolean {
  const { name } = disk.metadata;
  return (
    isOwned(disk, machine) && name.startsWith(`${getVmRef(machine).name}-`) && name.endsWith(getDiskSuffix(machine))
  );
}
