// A machine's location records its kinds of disk, so that deleting a VM needs no RBAC rules for the other kinds.
import type { Location } from "@nodeyard/provider";
import type { VirtualMachine } from "@nodeyard/types";

/** A Harvester image's disk, or a DataVolume. These names are stored. */
type DiskKind = "image" | "dataVolume";

export function toDiskLocation(hasImageDisk: boolean, { dataVolumeTemplates }: VirtualMachine["spec"]): Location {
  const kinds: DiskKind[] = [];
  if (hasImageDisk) kinds.push("image");
  if (dataVolumeTemplates?.length) kinds.push("dataVolume");
  return kinds.length > 0 ? { disks: kinds.join(",") } : {};
}

export function hasDiskKind({ disks = "" }: Location, kind: DiskKind): boolean {
  return disks.split(",").includes(kind);
}
