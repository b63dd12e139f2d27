// A stand-in for the user IDs of OpenShift's restricted-v2 constraint. Unlike CRI-O, the lab's containerd adds no line to /etc/passwd.
import { Pods } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import { until } from "../until.ts";

const ID = 1_000_680_000;
const apiVersion = "admissionregistration.k8s.io/v1beta1";
export const MUTATING_POLICIES = {
  "feature-gates": "MutatingAdmissionPolicy=true",
  "runtime-config": `${apiVersion}=true`,
};

/** The charts' pods in these namespaces get a user and an fsGroup that no image knows. */
export async function assignUserIds(cluster: Cluster, namespaces: string[]): Promise<void> {
  const metadata = { name: "user-ids" };
  const expression = `Object{spec: Object.spec{securityContext: Object.spec.securityContext{runAsUser: ${ID}, fsGroup: ${ID}}}}`;
  const spec = {
    matchConstraints: {
      namespaceSelector: {
        matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: [...namespaces, "default"] }],
      },
      resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    },
    matchConditions: [
      { name: "not-root", expression: "object.spec.?securityContext.runAsNonRoot.orValue(false) == true" },
    ],
    reinvocationPolicy: "Never",
    mutations: [{ patchType: "ApplyConfiguration", applyConfiguration: { expression } }],
  };
  const items = [
    { apiVersion, kind: "MutatingAdmissionPolicy", metadata, spec },
    { apiVersion, kind: "MutatingAdmissionPolicyBinding", metadata, spec: { policyName: metadata.name } },
  ];
  await cluster.kubectl(["create", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  const probe = {
    metadata: { namespace: "default", name: "probe" },
    spec: { securityContext: { runAsNonRoot: true }, containers: [{ name: "probe", image: "none" }] },
  };
  await until(
    "the policy",
    async () => (await cluster.client.create(Pods, probe, { dryRun: true })).spec?.securityContext?.runAsUser === ID,
  );
}
