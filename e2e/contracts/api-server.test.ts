// Our parsers of Kubernetes' own formats, compared with the API server's.
import { installDefinition } from "@nodeyard/kube";
import {
  buildCustomResourceDefinition,
  ConfigMaps,
  formatSelector,
  MachineClaims,
  machineClassDefinition,
  matchesSelector,
  namespaced,
  NodeProviders,
  parseQuantity,
  parseSelector,
} from "@nodeyard/types";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { labels, selector } from "../support/arbitraries.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const cluster = await lab.addCluster("api", { kind: "api-only" });
const { client } = cluster;

it("a quantity has the value that the API server gives it", async () => {
  const suffix = fc.constantFrom("", "n", "u", "m", "k", "M", "G", "Ki", "Mi", "Gi", "e3", "E-2", "e+1");
  const quantity = fc.tuple(fc.nat(99_999), fc.stringMatching(/^(\.\d{0,4})?$/), suffix).map((parts) => parts.join(""));
  const stored = async (text: string) => {
    const quota = { metadata: { namespace: "default", name: "quota" }, spec: { hard: { memory: text } } };
    const { spec } = await client.create(namespaced("v1", "ResourceQuota"), quota, { dryRun: true });
    return (spec as typeof quota.spec).hard.memory;
  };
  // The API server rounds resources up to a thousandth.
  const toThousandths = (text: string) => (parseQuantity(text) + 999_999n) / 1_000_000n;
  await fc.assert(
    fc.asyncProperty(
      quantity,
      async (text) => void expect(toThousandths(await stored(text))).toBe(toThousandths(text)),
    ),
    { numRuns: 200 },
  );
});

it("a selector selects what the API server selects", async () => {
  const maps = fc
    .sample(labels, 40)
    .map((set, n) => ({ metadata: { namespace: "default", name: `map-${n + 10}`, labels: set } }));
  await Promise.all(maps.map((map) => client.create(ConfigMaps, map)));
  await fc.assert(
    fc.asyncProperty(selector.map(formatSelector), async (labelSelector) => {
      const theirs = await client.list(ConfigMaps, { namespace: "default", labelSelector });
      const ours = maps.filter(({ metadata }) => matchesSelector(parseSelector(labelSelector), metadata.labels));
      expect(ours.map(({ metadata }) => metadata.name)).toEqual(theirs.map(({ metadata }) => metadata.name));
    }),
    { numRuns: 200 },
  );
});

describe("the generated CRDs", async () => {
  await cluster.installChartDefinitions("vm-provider");
  await cluster.installChartDefinitions("karpenter-shim");
  await installDefinition(client, buildCustomResourceDefinition(machineClassDefinition));

  it("take a vCluster Platform provider for Terraform whole", async () => {
    const nodeTypes = [
      { name: "small", metadata: {}, resources: { cpu: 4, memory: "16Gi" }, properties: { zone: "b" } },
    ];
    const spec = { terraform: { nodeTemplate: { git: { repository: "https://git.example/nodes.git" } }, nodeTypes } };
    expect((await client.create(NodeProviders, { metadata: { name: "cloud" }, spec })).spec).toEqual(spec);
  });

  it.each([
    [{}, "set exactly one of kubeVirt"],
    [{ ssh: { nodeTypes: [] }, terraform: { nodeTypes: [] } }, "set exactly one of kubeVirt"],
    [{ ssh: { nodeTypes: [{ name: "a" }, { name: "a" }] } }, "Duplicate value"],
    [{ ssh: { nodeTypes: [{ name: "a", resources: { memory: "16GB" } }] } }, "resources.memory"],
  ])("refuse the provider %j", async (spec, message) => {
    await expect(client.create(NodeProviders, { metadata: { name: "bad" }, spec })).rejects.toThrow(message);
  });

  it("keep a claim's spec from changing", async () => {
    const metadata = { namespace: "default", name: "machine" };
    const spec = { providerRef: "p", typeRef: "small", tenant: "t", pool: "w", joinSecretRef: { name: "s" } };
    await client.create(MachineClaims, { metadata, spec });
    await expect(client.patch(MachineClaims, metadata, { spec: { typeRef: "large" } })).rejects.toThrow("immutable");
  });
});
