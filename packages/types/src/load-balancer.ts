// What cloud-controller leaves in a tenant, and `nodeyard explain` reads.
import { computeDigest } from "./digest.ts";
import { GROUP } from "./label-keys.ts";

/** Names the back end that serves a Service. The finalizer proves nothing, because every cloud controller uses it. */
export const BACK_END_ANNOTATION = `${GROUP}/load-balancer`;

/** The one Service that every cluster has. Its annotations name the install that serves each job. */
export const KUBERNETES_SERVICE = { namespace: "default", name: "kubernetes" };
export const OWNER_KEY_PREFIX = `${GROUP}/owner-of-`;

export function getBalancerOwnerKey(loadBalancerClass: string | undefined): string {
  return `${OWNER_KEY_PREFIX}load-balancers${loadBalancerClass ? `-${computeDigest(loadBalancerClass)}` : ""}`;
}

/** The Lease of the install that such an annotation names. An install in the tenant itself gives only its namespace. */
export function parseOwnerLease(owner: string): { isOnHost: boolean; namespace: string; name?: string } | undefined {
  const [, namespace, name] = /^([a-z0-9-]+)(?: in this cluster|\/([a-z0-9-]+) on host .+)$/.exec(owner) ?? [];
  return namespace ? { isOnHost: name !== undefined, namespace, name } : undefined;
}
