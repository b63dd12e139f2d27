// For a Harvester cluster. vm-provider's chart and examples/harvester-gpu hold the same two objects.
import { GROUP, NodeyardLabel } from "./label-keys.ts";
import type { Unstructured } from "./objects.ts";
import { clusterScoped, type Resource } from "./resource.ts";

const API_VERSION = "admissionregistration.k8s.io/v1";
const Policies = clusterScoped(API_VERSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
const Bindings = clusterScoped(API_VERSION, "ValidatingAdmissionPolicyBinding");

/**
 * Forced maintenance mode halts the VMs that cannot migrate, and tries again when that is refused. The refusal gives
 * vm-provider the time to have their nodes drained. A stop through KubeVirt's API comes from another account.
 */
export function buildMaintenancePolicy(
  namespace: string,
): { resource: Resource<Unstructured>; object: Unstructured }[] {
  const name = `drain-first.${namespace}.${GROUP}`;
  const matchConstraints = {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    objectSelector: { matchExpressions: [{ key: NodeyardLabel.claimUid, operator: "Exists" }] },
    resourceRules: [
      { apiGroups: ["kubevirt.io"], apiVersions: ["*"], operations: ["UPDATE"], resources: ["virtualmachines"] },
    ],
  };
  const expression = [
    "request.userInfo.username != 'system:serviceaccount:harvester-system:harvester'",
    "object.spec.?runStrategy.orValue('') != 'Halted'",
    "oldObject.spec.?runStrategy.orValue('') == 'Halted'",
    "!oldObject.?status.?ready.orValue(false)",
  ].join(" || ");
  const message = "This VM is a node. Wait until nodeyard has drained it, or delete its MachineClaim.";
  return [
    {
      resource: Policies,
      object: { metadata: { name }, spec: { matchConstraints, validations: [{ expression, message }] } },
    },
    {
      resource: Bindings,
      object: { metadata: { name }, spec: { policyName: name, validationActions: ["Deny"] } },
    },
  ];
}
