import { buildVmTemplate, getNodeType, resolveVmOptions } from "@nodeyard/auto-nodes/node-types";
import type { NodeProvider } from "@nodeyard/types";
import { expect, it } from "vitest";
import { Preflight } from "../preflight/preflight.ts";
import { FakeCluster } from "../testing/fake-cluster.ts";
import { buildMachine, buildProvider, withInstance } from "../testing/objects.ts";
import { buildVirtualMachine } from "./virtual-machine.ts";

const ARCH = "kubernetes.io/arch";
const reader = new FakeCluster();

const allowArch = (...values: string[]) => ({ key: ARCH, operator: "In", values });
const affinity = (...terms: object[][]) => {
  const nodeSelectorTerms = terms.map((matchExpressions) => ({ matchExpressions }));
  return withInstance({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
};

function buildPublishedProvider(type: object, published?: object) {
  return { ...buildProvider(type), status: { nodeTypes: published && [published] } } as NodeProvider;
}

async function getOffer(provider: NodeProvider, dryRunArchitecture?: string) {
  const dryRuns = { findRefusal: async () => undefined, findArchitecture: async () => dryRunArchitecture };
  return (await new Preflight(reader, dryRuns, () => true).listOffers(provider, []))[0]!;
}

async function getVmArchitecture(provider: NodeProvider, properties?: Record<string, string>) {
  const vmTemplate = buildVmTemplate(resolveVmOptions(provider, getNodeType(provider, "t"), properties));
  return (await buildVirtualMachine(buildMachine(), vmTemplate, reader)).spec.template.spec.architecture;
}

it.each([
  ["its template", withInstance({ architecture: "arm64" })],
  ["its nodeSelector", withInstance({ nodeSelector: { [ARCH]: "arm64" } })],
  [
    "its affinity",
    affinity([allowArch("arm64")], [allowArch("arm64", "amd64"), { ...allowArch("amd64"), operator: "NotIn" }]),
  ],
  ["its hostSelector", { hostSelector: [allowArch("arm64")] }],
  ["its property", { properties: { [ARCH]: "arm64" } }],
  ["one of two fields", { properties: { [ARCH]: "amd64,arm64" }, hostSelector: [allowArch("arm64")] }],
])("a type is offered and built as arm64 when %s says so", async (_, type) => {
  const provider = buildPublishedProvider(type);
  expect([(await getOffer(provider, "amd64")).properties, await getVmArchitecture(provider)]).toEqual([
    { [ARCH]: "arm64" },
    "arm64",
  ]);
});

it("a type that leaves it to KubeVirt is offered as what a dry run gets, and stays so while there is none", async () => {
  expect((await getOffer(buildPublishedProvider({}), "arm64")).properties).toEqual({ [ARCH]: "arm64" });
  const published = { name: "t", properties: { [ARCH]: "arm64" } };
  expect((await getOffer(buildPublishedProvider({}, published))).properties).toEqual({ [ARCH]: "arm64" });
  expect((await getOffer(buildPublishedProvider({}, published), "amd64")).properties).toBeUndefined();
});

it("a type that offers several builds the claim's", async () => {
  const provider = buildPublishedProvider({ properties: { [ARCH]: "amd64,arm64" } });
  expect((await getOffer(provider, "amd64")).properties).toEqual({ [ARCH]: "amd64,arm64" });
  expect(await getVmArchitecture(provider, { [ARCH]: "arm64" })).toBe("arm64");
});

it("a contradiction is refused by name, without drift", async () => {
  const type = { properties: { [ARCH]: "amd64" }, ...withInstance({ architecture: "arm64" }) };
  const { available, templateHash, message } = await getOffer(buildPublishedProvider(type));
  expect([available, templateHash]).toEqual([0, undefined]);
  expect(message).toContain(
    "the property kubernetes.io/arch allows amd64, and the template's architecture allows arm64",
  );
});

it("an amd64 type is published as release 0.1 did", async () => {
  for (const properties of [undefined, { [ARCH]: "amd64" }]) {
    const published = await getOffer(buildPublishedProvider({ properties }), "amd64");
    expect([published.properties, published.templateHash]).toEqual([properties, "84ff94ea268f0ca0"]);
  }
});
