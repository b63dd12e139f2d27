// The scheduler does not queue a pod until its ResourceClaims exist, and writes nothing on the pod meanwhile.
import { type Client, hasCode } from "@nodeyard/kube";
import { namespaced, type Pod } from "@nodeyard/types";
import type { Diagnosis } from "../diagnosis.ts";

const ResourceClaims = namespaced("resource.k8s.io/v1", "ResourceClaim");

/** The names of those in the pod's namespace. Undefined if the pod has none, or the cluster serves another version. */
export async function readResourceClaims(client: Client, { metadata, spec }: Pod): Promise<string[] | undefined> {
  if (!spec?.resourceClaims?.length) return undefined;
  try {
    return (await client.list(ResourceClaims, { namespace: metadata.namespace })).map((each) => each.metadata.name);
  } catch (error) {
    if (hasCode(error, 404)) return undefined;
    throw error;
  }
}

export function diagnoseResourceClaims({ spec, status }: Pod, existing: string[]): Diagnosis | undefined {
  const reason = "ResourceClaimNotFound";
  for (const { name, resourceClaimName, resourceClaimTemplateName: template } of spec?.resourceClaims ?? []) {
    const made = status?.resourceClaimStatuses?.find((each) => each.name === name);
    if (template && !made) {
      const cause = `No ResourceClaim has been made for it from the ResourceClaimTemplate ${template}.`;
      return { reason, cause, fix: "Check that the template exists in the pod's namespace." };
    }
    const claim = resourceClaimName ?? made?.resourceClaimName;
    if (claim && !existing.includes(claim))
      return {
        reason,
        cause: `Its ResourceClaim ${claim} does not exist.`,
        fix: "Create it, or correct its name in the pod.",
      };
  }
  return undefined;
}
