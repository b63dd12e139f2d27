import type { PreflightReason, Quantity, VirtualMachine } from "@nodeyard/types";
import type { Platform, VmOptions } from "./options.ts";

/** A VirtualMachine that has no name yet. */
export interface VmManifest {
  metadata?: Partial<VirtualMachine["metadata"]>;
  spec: VirtualMachine["spec"];
}

/** What all VMs of one node type have in common. */
export interface VmTemplate {
  platform: Platform;
  namespace: string;
  manifest: VmManifest;
  /** Harvester's root disk, which is in no field of the VM. */
  imageDisk?: { image: string; size: Quantity };
  /** Hashes the inputs. Harvester rewrites a stored VM, so comparing with that would always show drift. */
  hash: string;
  /**
   * Set if the type's fields determine it. It is in neither the manifest nor the hash, where it would make nodes drift.
   */
  architecture?: string;
  declaredResources: VmOptions["resources"];
  ignoredReasons: PreflightReason[];
}

/** Whether the node type lists this preflight reason under `ignore`. */
export function isIgnored({ ignoredReasons }: VmTemplate, reason: string): boolean {
  return ignoredReasons.some((ignored) => ignored === reason);
}
