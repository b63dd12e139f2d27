import { formatSelector, parseSelector } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildPolicy } from "../policy/policy.ts";
import { buildManagedWebhooks, getNamespaceSelector, type Webhook } from "./webhooks.ts";

const NAME = "kubernetes.io/metadata.name";
const EXEMPTION = `${NAME}!=kube-system`;
const original: Webhook = {
  name: "pods.example",
  admissionReviewVersions: ["v1"],
  sideEffects: "None",
  clientConfig: { url: "https://webhook.example" },
  rules: [{ resources: ["pods"], scope: "Namespaced" }],
  namespaceSelector: { matchExpressions: [{ key: NAME, operator: "In", values: ["named"] }] },
};
const forVCluster = {
  objectSelector: { matchExpressions: [{ key: "vcluster.loft.sh/managed-by", operator: "Exists" }] },
};

const build = (webhooks: Webhook[], spec: Parameters<typeof buildPolicy>[2], caBundle?: string) =>
  buildManagedWebhooks(
    { metadata: { name: "c" }, webhooks },
    { policies: [buildPolicy("p", "p", spec)], exemptNamespaces: ["kube-system"], caBundle },
  );

it.each<[string, Partial<Webhook>, Parameters<typeof buildPolicy>[2], string[]]>([
  ["a namespace that the chart names", {}, { namespaces: ["named"] }, []],
  ["another namespace", {}, { namespaces: ["named", "other"] }, [`${NAME}=other,${EXEMPTION}`]],
  ["a selector", {}, { namespaceSelector: parseSelector("tier=gold") }, [`tier=gold,${EXEMPTION}`]],
  [
    "all pods, where the chart selects a vCluster's",
    forVCluster,
    { namespaces: ["named"] },
    [`${NAME}=named,${EXEMPTION}`],
  ],
  ["a vCluster's pods, as the chart selects", forVCluster, { namespaces: ["named"], vclusterName: "vc" }, []],
  ["a cluster-scoped webhook", { rules: [{ scope: "Cluster" }] }, { namespaces: ["other"] }, []],
])("adds the copies that are needed for %s", (_, webhook, spec, selectors) => {
  expect(build([{ ...original, ...webhook }], spec).map((copy) => formatSelector(getNamespaceSelector(copy)))).toEqual(
    selectors,
  );
});

it.each([
  ["pods", forVCluster.objectSelector],
  ["pods/binding", {}],
])("selects a vCluster's %s by label only if they have labels", (resource, objectSelector) => {
  const [copy] = build([{ ...original, rules: [{ resources: [resource] }] }], {
    namespaces: ["other"],
    vclusterName: "vc",
  });
  expect(copy?.objectSelector).toEqual(objectSelector);
});

it("manages only the CA bundle of the chart's webhooks, and copies no copy", () => {
  const stale = { ...original, name: "scope-7.pods.example" };
  expect(build([original, stale], { namespaces: ["other"] }, "Q0E=")).toEqual([
    { name: "pods.example", clientConfig: { caBundle: "Q0E=" } },
    expect.objectContaining({
      name: "scope-1.pods.example",
      clientConfig: { url: "https://webhook.example", caBundle: "Q0E=" },
    }),
  ]);
});
