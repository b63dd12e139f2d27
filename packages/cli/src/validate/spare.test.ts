import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { buildCloud, buildValues } from "../plan/test-fixtures.ts";
import { validateFiles } from "./report.ts";

const provider = stringify({ apiVersion: "nodeyard.dev/v1alpha1", kind: "NodeProvider", ...buildCloud() });
const tenant = { kubeconfigSecret: "tenant" };
const charts: Record<string, (values: object) => object> = {
  "karpenter-shim": (values) => ({ ...values, tenant }),
  nodeyard: (values) => ({ autoNodes: { tenant: true }, "karpenter-shim": { ...values, tenant } }),
  "tenant-cluster": (values) => values,
};

describe.each(Object.keys(charts))("spare capacity in %s, beside its NodeProvider", (chart) => {
  it.each<[object, string?]>([
    [{ spare: { pods: 4, resources: { cpu: 7 } } }],
    [{ spare: { pods: 8, resources: { cpu: 1 } }, limits: { nodes: 1 } }],
    [{ spare: { nodes: 2 }, limits: { cpu: 4 } }],
    [
      { spare: { pods: 1, resources: { memory: "16Gi" } } },
      "No node type of the pool has capacity for 1 pod of memory=16Gi",
    ],
    [{ spare: { pods: 1, resources: { "nvidia.com/gpu": 1 } } }, "No node type"],
    [{ spare: { pods: 9, resources: { cpu: 1 } }, limits: { nodes: 1 } }, "limit on nodes"],
    [{ spare: { nodes: 3 }, limits: { cpu: 4 } }, "limit on cpu"],
  ])("%j", (pool, message) => {
    const text = stringify(charts[chart]!(buildValues({ first: {}, second: pool })));
    const files = [
      { file: "values.yaml", text },
      { file: "provider.yaml", text: provider },
    ];
    const key = expect.stringMatching(/privateNodes\.autoNodes\[0\]\.dynamic\[1\]\.spare$/);
    const expected = message ? [{ key, line: expect.any(Number), message: expect.stringContaining(message) }] : [];
    expect(validateFiles(files, { chart }).flatMap(({ problems }) => problems)).toEqual(expected);
  });
});
