import { expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { isCloudProvider, type Release, renderHelmChart } from "./render.ts";

const release: Release = {
  chart: "vm-provider",
  name: "vms",
  namespace: "ny",
  failurePolicy: "retry",
  files: [],
  settings: ["image.tag=1.10,image.registry=r"],
  readFile: () => "",
};

it("puts the values, sorted, into a Secret that the HelmChart names", () => {
  expect(parseAllDocuments(renderHelmChart(release)).map((document) => document.toJS())).toEqual([
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: "kube-system", name: "nodeyard-values-vms" },
      stringData: { "values.yaml": 'image:\n  registry: r\n  tag: "1.10"\n' },
    },
    {
      apiVersion: "helm.cattle.io/v1",
      kind: "HelmChart",
      metadata: {
        namespace: "kube-system",
        name: "vms",
        annotations: { "rke2.cattle.io/inject-cluster-config": "false" },
      },
      spec: {
        targetNamespace: "ny",
        createNamespace: true,
        failurePolicy: "retry",
        valuesSecrets: [{ name: "nodeyard-values-vms", keys: ["values.yaml"] }],
        // Base64 of gzip's first bytes.
        chartContent: expect.stringMatching(/^H4sI/),
      },
    },
  ]);
});

it.each<[Partial<Release>, string]>([
  [{ name: "app.v1" }, '--name "app.v1" cannot be used'],
  [{ name: "a".repeat(51) }, "at most 50"],
  [{ namespace: "Shop" }, '--namespace "Shop" is not a namespace'],
  [{ failurePolicy: "reinstall" }, "Write abort or retry"],
  [{ chart: "vm-provder" }, "vm-provider"],
])("refuses %j", (change, message) => {
  expect(() => renderHelmChart({ ...release, ...change })).toThrow(message);
});

const tenant = { tenant: { kubeconfigSecret: "s" } };
const enabled = { autoNodes: { cloudController: true } };

it.each([
  ["cloud-controller", {}, true],
  ["cloud-controller", tenant, false],
  ["vm-provider", {}, false],
  ["nodeyard", { autoNodes: { host: true } }, false],
  ["nodeyard", enabled, true],
  ["nodeyard", { ...enabled, global: { nodeyard: tenant } }, false],
  ["nodeyard", { ...enabled, "cloud-controller": tenant }, false],
])("%s with %j is its own cluster's cloud provider: %j", (chart, values, expected) => {
  expect(isCloudProvider(chart, values)).toBe(expected);
});
