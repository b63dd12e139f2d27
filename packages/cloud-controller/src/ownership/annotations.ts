// The annotations that name the install which serves a tenant.
import type { Config } from "@nodeyard/config/cloud-controller";
import { getBalancerOwnerKey, OWNER_KEY_PREFIX, type Service } from "@nodeyard/types";

/** One for each job, because one install may serve a tenant's Nodes, and others each a class of its Services. */
export function listOwnerKeys({ claimNamespace, loadBalancer }: Config): string[] {
  return [
    ...(loadBalancer.backEnd === "none" ? [] : [getBalancerOwnerKey(loadBalancer.class)]),
    ...(claimNamespace ? [`${OWNER_KEY_PREFIX}nodes`] : []),
  ];
}

/** Who else has one of these jobs, and how to take it over. */
export function findOtherOwner({ metadata }: Service, keys: string[], identity: string): string | undefined {
  const taken = keys.filter((key) => (metadata.annotations?.[key] ?? identity) !== identity);
  if (taken.length === 0) return undefined;
  const owner = JSON.stringify(metadata.annotations?.[taken[0] ?? ""]?.slice(0, 200));
  const command = `kubectl annotate service kubernetes --namespace default ${taken.map((key) => `${key}-`).join(" ")}`;
  return `This cluster is served by the cloud-controller ${owner}, and this is "${identity}". Check the kubeconfig and tenant.name. To take over, uninstall the other, and run in the tenant: ${command}`;
}

/** The annotations to patch, so that this install has these jobs and no other. */
export function diffOwnerAnnotations(
  { metadata }: Service,
  keys: string[],
  identity: string,
): Record<string, string | null> {
  const held = Object.entries(metadata.annotations ?? {}).flatMap(([key, value]) =>
    key.startsWith(OWNER_KEY_PREFIX) && value === identity ? key : [],
  );
  return Object.fromEntries([
    ...held.filter((key) => !keys.includes(key)).map((key) => [key, null] as const),
    ...keys.filter((key) => !held.includes(key)).map((key) => [key, identity] as const),
  ]);
}
