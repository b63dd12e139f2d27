// A machine is built only if it could also be observed and destroyed.
import type { Client } from "@nodeyard/kube";
import { PermanentFailure } from "@nodeyard/provider";
import type { PolicyRule } from "@nodeyard/types";

async function isAllowed(client: Client, resourceAttributes: object): Promise<boolean> {
  const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
  const body = { spec: { resourceAttributes } };
  return (await client.json<{ status: { allowed: boolean } }>({ method: "POST", path, body })).status.allowed;
}

/** Throws if a rule is not granted in the namespace. `fix` says how to grant it. */
export async function checkAccess(client: Client, namespace: string, rules: PolicyRule[], fix: string): Promise<void> {
  const requests = rules.flatMap(({ apiGroups: [group], resources: [resource], verbs }) =>
    verbs.map((verb) => ({ namespace, group, resource, verb })),
  );
  const answers = await Promise.all(requests.map((request) => isAllowed(client, request)));
  const denied = requests[answers.indexOf(false)];
  if (!denied) return;
  const resource = [denied.resource, denied.group].filter(Boolean).join(".");
  throw new PermanentFailure("Forbidden", `capi-provider may not ${denied.verb} ${resource} in ${namespace}. ${fix}`);
}
