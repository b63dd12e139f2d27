import { findTenantRef, type PodMappingSettings, type TenantRef } from "@nodeyard/shared-nodes";
import type { ObjectMeta } from "@nodeyard/types";

/** The names of one pod or claim on the host and in the tenant. */
export interface NameMapping {
  host: { name: string; uid: string };
  tenant: TenantRef;
}

/** What the filters need to know: which of the host's names are this tenant's, and what it calls them. */
export interface NameLookup {
  hostNamespace: string;
  findPod(hostName: string): NameMapping | undefined;
  findClaim(hostName: string): NameMapping | undefined;
}

const NAME = /^[a-z0-9][a-z0-9.-]*$/;

/** Returns only validated names, so they can be written into any format without escaping. */
export function findNameMapping(metadata: ObjectMeta, settings: PodMappingSettings): NameMapping | undefined {
  const ref = findTenantRef(metadata, settings);
  if (!ref || !NAME.test(ref.namespace) || !NAME.test(ref.name)) return undefined;
  return {
    host: { name: metadata.name, uid: metadata.uid ?? "" },
    tenant: { ...ref, uid: NAME.test(ref.uid ?? "") ? ref.uid : undefined },
  };
}
