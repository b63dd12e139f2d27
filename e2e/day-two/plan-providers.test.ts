// The node types that a plan predicts for a NodeProvider, against those that the real providers then publish.
import { join } from "node:path";
import { until } from "@nodeyard/lab";
import { ClusterInstancetypes, type NodeProvider, NodeProviders, type PublishedType } from "@nodeyard/types";
import { describe, it } from "vitest";
import { predictProvider } from "../../packages/cli/src/plan/providers.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { createGitRepository } from "../support/tofu.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", { kind: "api-only" });
await Promise.all([
  host.installChartDefinitions("tofu-provider"),
  ...["nodeyard", "vms"].map((name) => host.addNamespace(name)),
]);
const start = (service: string, config = {}) =>
  lab.startService(service, {
    kubeconfig: host.kubeconfig,
    namespace: "nodeyard",
    flags: ["--no-leader-elect"],
    config,
  });
await lab.addKubeVirt(host);
const [repository] = await Promise.all([
  createGitRepository(lab),
  start("tofu-provider", { tofu: lab.tools.getPath("tofu"), cacheDirectory: join(lab.directory, "cache") }),
  start("vm-provider"),
  start("metal-provider"),
  host.client.create(ClusterInstancetypes, {
    metadata: { name: "u1" },
    spec: { cpu: { guest: 4 }, memory: { guest: "8Gi" } },
  }),
]);
await repository.commit({ "main.tf": "# one" });
await repository.git("tag", "v1");
await repository.commit({ "main.tf": "# two" });
await repository.git("tag", "v2");

type Spec = NodeProvider["spec"];
const resources = { cpu: 2, memory: "4Gi" };
const tofu = (nodeTemplate: object, type = {}): Spec => ({
  terraform: { nodeTemplate, nodeTypes: [{ name: "t", resources, ...type }] },
});
const atTag = (tag: string) => ({ git: { repository: repository.path, tag } });
const vm = (type: object): Spec => ({
  kubeVirt: { clusterRef: { namespace: "vms" }, image: "os:1", nodeTypes: [{ name: "t", ...type }] },
});
const ssh = (type: object): Spec => ({ ssh: { nodeTypes: [{ name: "t", resources, ...type }] } });
const instancetype = { name: "u1" };
const IMAGE = { properties: { image: "https://lab.invalid/2.qcow2" } };

async function apply(name: string, spec: Spec) {
  const { generation } = (await host.client.apply(NodeProviders, { metadata: { name }, spec })).metadata;
  return until(`the node types of ${name}`, async () => {
    const provider = await host.client.get(NodeProviders, { name });
    return provider?.status?.observedGeneration === generation && provider?.status?.nodeTypes && provider;
  });
}

async function change(before: Spec, after: Spec) {
  const name = createUniqueName("provider");
  const live = await apply(name, before);
  const { provider, types } = predictProvider({ metadata: { name }, spec: after }, live, []);
  const pick = ({ status }: NodeProvider): Partial<PublishedType> => {
    const { resources: size, properties, overhead, cost, templateHash } = status!.nodeTypes![0]!;
    return { resources: size, properties, overhead, cost, templateHash };
  };
  return {
    first: pick(live),
    predicted: pick(provider),
    published: pick(await apply(name, after)),
    prediction: types.get("t")!,
  };
}

describe.concurrent("the predicted type", () => {
  it.for<[string, Spec, Spec]>([
    ["another inline module", tofu({ inline: "# one" }), tofu({ inline: "# two" })],
    ["another image for an inline module", tofu({ inline: "# one" }), tofu({ inline: "# one" }, IMAGE)],
    [
      "another price for a module in git",
      tofu(atTag("v1")),
      tofu(atTag("v1"), { cost: 0.134, properties: { zone: "b" } }),
    ],
    ["a module that moves out of git", tofu(atTag("v1")), tofu({ inline: "# one" })],
    ["memory with no unit", tofu({ inline: "# one" }), tofu({ inline: "# one" }, { resources: { cpu: 2, memory: 4 } })],
    ["a VM with a fraction of a CPU", vm({ resources }), vm({ resources: { cpu: "2500m", memory: "4Gi" } })],
    [
      "a VM for another architecture",
      vm({ resources }),
      vm({ resources, properties: { "kubernetes.io/arch": "arm64" } }),
    ],
    ["another image with the same instancetype", vm({ instancetype }), vm({ instancetype, image: "os:2" })],
    ["an invalid VM", vm({ resources }), vm({ resources, image: "https://lab.invalid/2.qcow2" })],
    ["a reservation on SSH hosts", ssh({}), ssh({ overhead: { kubeReserved: { cpu: "100m" } } })],
  ])("is the published one after %s", async ([, before, after], { expect }) => {
    const { first, predicted, published, prediction } = await change(before, after);
    expect([predicted, prediction.doubt]).toEqual([published, undefined]);
    expect(published).not.toEqual(first);
  });

  it("has another hash, as the published one has, after another image for a module in git", async ({ expect }) => {
    const { first, predicted, published, prediction } = await change(tofu(atTag("v1")), tofu(atTag("v1"), IMAGE));
    expect(prediction).toMatchObject({ differsFrom: first.templateHash, doubt: undefined });
    expect([predicted.templateHash, published.templateHash]).not.toContain(first.templateHash);
  });

  it.for<[string, Spec, Spec]>([
    ["GitSource", tofu(atTag("v1")), tofu(atTag("v2"))],
    ["Instancetype", vm({ resources }), vm({ instancetype })],
  ])("is in doubt after another %s, which changes the published hash", async ([doubt, before, after], { expect }) => {
    const { first, predicted, published, prediction } = await change(before, after);
    expect([prediction.doubt, predicted.templateHash]).toEqual([doubt, undefined]);
    expect(published.templateHash).not.toBe(first.templateHash);
  });
});
