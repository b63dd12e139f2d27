// Each way of giving a pod its selector, on an API server of its own, so that none pays for another's registration.
import { type Cluster, installWebhook, type Lab, until } from "@nodeyard/lab";
import { isConditionTrue, MutatingWebhookConfigurations, PlacementPolicies } from "@nodeyard/types";
import { startBaseline } from "./baseline.ts";

export const NAMESPACE = "team-a";

export const RULE = { apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] };
export const SCOPE = { matchLabels: { "kubernetes.io/metadata.name": NAMESPACE } };

/** All have the same flags, although only one needs them. */
export async function addApiServer(lab: Lab, name: string): Promise<Cluster> {
  const apiServerFlags = {
    "feature-gates": "MutatingAdmissionPolicy=true",
    "runtime-config": "admissionregistration.k8s.io/v1beta1=true",
  };
  const cluster = await lab.addCluster(name, { kind: "api-only", apiServerFlags });
  await cluster.addNamespace(NAMESPACE);
  return cluster;
}

export async function addConstantWebhook(lab: Lab, { client, authority }: Cluster): Promise<void> {
  const port = await startBaseline(lab, "constant-webhook", authority);
  const clientConfig = { url: `https://127.0.0.1:${port}/`, caBundle: btoa(authority.cert) };
  const webhook = { name: "constant.example.org", admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig };
  await client.create(MutatingWebhookConfigurations, {
    metadata: { name: "constant" },
    webhooks: [{ ...webhook, rules: [RULE], namespaceSelector: SCOPE }],
  });
}

/** The real chart and bundle. Further policies govern other namespaces, half by name and half by selector. */
export async function addPlacementWebhook(lab: Lab, cluster: Cluster, policyCount: number): Promise<number> {
  const release = await installWebhook(lab, cluster, { nodeSelector: "pool=a", namespaces: [NAMESPACE] });
  for (let n = 1; n < policyCount; n++) {
    const scope = n % 2 === 0 ? { namespaces: [`tenant-${n}`] } : { namespaceSelector: `tenant=${n}` };
    await cluster.client.create(
      PlacementPolicies,
      { metadata: { name: `tenant-${n}` }, spec: { ...scope, nodeSelector: `pool=${n}` } },
      { timeoutMs: 60_000 },
    );
  }
  const { pid } = await release.start();
  const hasSettled = async (): Promise<boolean> =>
    (await cluster.client.list(PlacementPolicies)).every((policy) => isConditionTrue(policy, "Registered"));
  await until("every policy's status", hasSettled, { timeoutMs: 180_000 });
  return pid;
}
