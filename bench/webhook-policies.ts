// The cheapest form that the policy `pool=a` could take inside the API server with no way around it. nodeyard does not use it.
import type { Cluster, Lab } from "@nodeyard/lab";
import { clusterScoped, type Resource, type Unstructured, ValidatingWebhookConfigurations } from "@nodeyard/types";
import { RULE, SCOPE } from "./webhook-candidates.ts";

const VERSION = "admissionregistration.k8s.io/v1beta1";
const Policies: Resource<Unstructured> = clusterScoped(VERSION, "MutatingAdmissionPolicy", "mutatingadmissionpolicies");
const Bindings: Resource<Unstructured> = clusterScoped(VERSION, "MutatingAdmissionPolicyBinding");

const add = (path: string, value: string): string => `JSONPatch{op: "add", path: "${path}", value: ${value}}`;

const RULES = '"pool=a; " + string(has(object.spec.tolerations) ? size(object.spec.tolerations) : 0) + " tolerations"';

/** The webhook's patch. An entry that contradicts the pool is left for the validating hook to deny. */
const PATCH = `
  (has(object.metadata.annotations)
    ? [${add("/metadata/annotations/nodeyard.dev~1placement-policy", '"values"')},
       ${add("/metadata/annotations/nodeyard.dev~1placement", RULES)}]
    : [${add("/metadata/annotations", `{"nodeyard.dev/placement-policy": "values", "nodeyard.dev/placement": ${RULES}}`)}]) +
  (!has(object.spec.nodeSelector) ? [${add("/spec/nodeSelector", '{"pool": "a"}')}]
    : "pool" in object.spec.nodeSelector ? [] : [${add("/spec/nodeSelector/pool", '"a"')}])`;

/** A policy that has changed a pod is always run again, and this is cheaper than a second patch. */
const IS_UNPATCHED =
  '!object.spec.?nodeSelector.pool.hasValue() || !object.metadata.?annotations["nodeyard.dev/placement"].hasValue()';

/** CEL cannot read a Node, so the validating hook stays. Its condition is cheaper than a ValidatingAdmissionPolicy. */
const NEEDS_CALL = 'has(object.spec.nodeName) || object.spec.?nodeSelector.pool.orValue("") != "a"';

export async function addCompiledPolicy(
  lab: Lab,
  { client }: Cluster,
  reinvocationPolicy: "IfNeeded" | "Never",
): Promise<void> {
  const metadata = { name: "pool" };
  const check = {
    name: "check.example.org",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    // Nothing listens there, so a call would stop the benchmark.
    clientConfig: { url: `https://127.0.0.1:${await lab.port()}/validate` },
    rules: [RULE],
    namespaceSelector: SCOPE,
    matchConditions: [{ name: "needs-call", expression: NEEDS_CALL }],
  };
  await client.create(ValidatingWebhookConfigurations, { metadata, webhooks: [check] });
  const spec = {
    matchConstraints: { resourceRules: [RULE], namespaceSelector: SCOPE },
    matchConditions: reinvocationPolicy === "IfNeeded" ? [{ name: "is-unpatched", expression: IS_UNPATCHED }] : [],
    reinvocationPolicy,
    mutations: [{ patchType: "JSONPatch", jsonPatch: { expression: PATCH } }],
  };
  await client.create(Policies, { metadata, spec });
  await client.create(Bindings, { metadata, spec: { policyName: metadata.name } });
}
