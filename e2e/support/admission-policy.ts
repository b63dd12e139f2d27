import { type Client, isConflict } from "@nodeyard/kube";
import { until } from "@nodeyard/lab";
import { clusterScoped, type KubeObject, type Resource } from "@nodeyard/types";
import { createUniqueName } from "./lab.ts";

const VERSION = "admissionregistration.k8s.io/v1";
const Policies = clusterScoped(VERSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
const Bindings = clusterScoped(VERSION, "ValidatingAdmissionPolicyBinding");

/** Refuses writes for which the CEL `condition` holds, as it must for `example`. The result allows them again. */
export async function refuseWrites<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  condition: string,
  example: NoInfer<T>,
): Promise<() => Promise<void>> {
  const metadata = { name: createUniqueName("host-policy") };
  const rule = { apiGroups: ["*"], apiVersions: ["*"], operations: ["CREATE", "UPDATE"], resources: [resource.plural] };
  const validations = [{ expression: `!(${condition})`, message: "not on this host", reason: "Forbidden" }];
  await client.create(Policies, { metadata, spec: { matchConstraints: { resourceRules: [rule] }, validations } });
  await client.create(Bindings, { metadata, spec: { policyName: metadata.name, validationActions: ["Deny"] } });
  await until("the policy", () =>
    client.create(resource, example, { dryRun: true }).then(
      () => false,
      (error: Error) => !isConflict(error) && error.message.includes(metadata.name),
    ),
  );
  return () => client.delete(Bindings, metadata);
}
