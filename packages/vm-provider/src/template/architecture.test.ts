import type { Machine } from "@nodeyard/provider";
import type { NodeProvider } from "@nodeyard/types";
import { expect, it } from "vitest";
import { type ClusterReader, createLister } from "../cluster/reader.ts";
import { Preflight } from "../preflight/preflight.ts";
import { buildVmTemplate } from "./build-template.ts";
import { getNodeType, resolveVmOptions } from "./options.ts";
import { buildVirtualMachine } from "./virtual-machine.ts";

const ARCH = "kubernetes.io/arch";
const reader: ClusterReader = { read: () => Promise.resolve(createLister([])) };
const template = (spec: object) => ({ virtualMachineTemplate: { spec: { template: { spec } } } });
const among = (...values: string[]) => ({ key: ARCH, operator: "In", values });
const affinity = (...terms: object[][]) => {
  const nodeSelectorTerms = terms.map((matchExpressions) => ({ matchExpressions }));
  return template({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
};

function providerWith(type: object, published?: object) {
  const nodeTypes = [{ name: "t", resources: { memory: "1Gi" }, ...type }];
  const spec = { kubeVirt: { clusterRef: { namespace: "vms" }, image: "os:1", nodeTypes } };
  return { metadata: { name: "p" }, spec, status: { nodeTypes: published && [published] } } as NodeProvider;
}

async function offer(provider: NodeProvider, dryRunArchitecture?: string) {
  const dryRuns = { findRefusal: async () => undefined, findArchitecture: async () => dryRunArchitecture };
  return (await new Preflight(reader, dryRuns, () => true).listOffers(provider, []))[0]!;
}

async function build(provider: NodeProvider, properties?: Record<string, string>) {
  const machine = {
    claim: { metadata: { name: "m", uid: "1" }, spec: { tenant: "t", pool: "p" } },
    location: { name: "m" },
  } as unknown as Machine;
  const vmTemplate = buildVmTemplate(resolveVmOptions(provider, getNodeType(provider, "t"), properties));
  return (await buildVirtualMachine(machine, vmTemplate, reader)).spec.template.spec.architecture;
}

it.each([
  ["its template", template({ architecture: "arm64" })],
  ["its nodeSelector", template({ nodeSelector: { [ARCH]: "arm64" } })],
  ["its affinity", affinity([among("arm64")], [among("arm64", "amd64"), { ...among("amd64"), operator: "NotIn" }])],
  ["its hostSelector", { hostSelector: [among("arm64")] }],
  ["its property", { properties: { [ARCH]: "arm64" } }],
  ["one of two fields", { properties: { [ARCH]: "amd64,arm64" }, hostSelector: [among("arm64")] }],
])("a type is offered and built as arm64 when %s says so", async (_, type) => {
  const provider = providerWith(type);
  expect([(await offer(provider, "amd64")).properties, await build(provider)]).toEqual([{ [ARCH]: "arm64" }, "arm64"]);
});

it("a type that leaves it to KubeVirt is offered as what a dry run gets, and stays so while there is none", async () => {
  expect((await offer(providerWith({}), "arm64")).properties).toEqual({ [ARCH]: "arm64" });
  const published = { name: "t", properties: { [ARCH]: "arm64" } };
  expect((await offer(providerWith({}, published))).properties).toEqual({ [ARCH]: "arm64" });
  expect((await offer(providerWith({}, published), "amd64")).properties).toBeUndefined();
});

it("a type that offers several builds the claim's", async () => {
  const provider = providerWith({ properties: { [ARCH]: "amd64,arm64" } });
  expect((await offer(provider, "amd64")).properties).toEqual({ [ARCH]: "amd64,arm64" });
  expect(await build(provider, { [ARCH]: "arm64" })).toBe("arm64");
});

it("a contradiction is refused by name, without drift", async () => {
  const type = { properties: { [ARCH]: "amd64" }, ...template({ architecture: "arm64" }) };
  const { available, templateHash, message } = await offer(providerWith(type));
  expect([available, templateHash]).toEqual([0, undefined]);
  expect(message).toContain(
    "the property kubernetes.io/arch allows amd64, and the template's architecture allows arm64",
  );
});

it("an amd64 type is published as release 0.1 did", async () => {
  for (const properties of [undefined, { [ARCH]: "amd64" }]) {
    const published = await offer(providerWith({ properties }), "amd64");
    expect([published.properties, published.templateHash]).toEqual([properties, "84ff94ea268f0ca0"]);
  }
});
