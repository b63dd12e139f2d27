import type { NodeProvider, PublishedType } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { buildSettings, createResolver, fakeClaim, gpu, large, setUpPool, small } from "../test-fixtures.ts";

const buildProvider = (nodeTypes: PublishedType[], spec = {}, status = {}): NodeProvider => ({
  metadata: { name: "vms" },
  spec,
  status: { nodeTypes, ...status },
});

/** The names of the pool's types, or the reason and message for having none. */
function resolve(pool: object, provider: NodeProvider | null = buildProvider([gpu, large, small])) {
  const settings = buildSettings(pool);
  const result = createResolver(settings, () => provider ?? undefined).resolve(settings.pools.get("pool")!);
  return "types" in result ? result.types.map(({ name }) => name).join(" ") : `${result.reason}: ${result.message}`;
}

describe("a pool's types", () => {
  it.each([
    [{ property: "zone", value: "b" }, "small gpu"],
    [{ property: "topology.kubernetes.io/zone", operator: "NotIn", value: "b" }, "large"],
    [{ property: "os", value: "ubuntu" }, "large"],
    [{ property: "account", value: "any" }, "small"],
    [{ property: "os", operator: "Exists" }, "large"],
    [{ property: "account", operator: "DoesNotExist" }, "large gpu"],
    [{ property: "generation", operator: "Gt", value: 3 }, "large"],
    [{ property: "generation", operator: "Gte", value: 3 }, "large gpu"],
    [{ property: "generation", operator: "Lt", value: 5 }, "gpu"],
    [{ property: "generation", operator: "Lte", value: 5 }, "large gpu"],
    [{ property: "vcluster.com/node-type", values: ["vms.gpu", "large"] }, "large gpu"],
  ])("under %j are %s", (requirement, names) => {
    expect(resolve({ nodeTypeSelector: [requirement] })).toBe(names);
  });

  it("are ordered by cost, and then by name", () => {
    const types = [
      { ...small, cost: 2 },
      { ...large, cost: 2 },
      { ...gpu, cost: 1 },
    ];
    expect(resolve({}, buildProvider(types))).toBe("gpu large small");
  });

  it.each([
    ["does not exist", null, "ProviderNotFound"],
    ["serves another namespace", buildProvider([small], { allowedNamespaces: ["other"] }), "NotAllowed"],
    ["has published nothing", buildProvider([]), "NoCatalogue"],
  ])("are none if the provider %s", (_, provider, reason) => {
    expect(resolve({}, provider)).toContain(`${reason}: NodeProvider "vms"`);
  });

  it.each([
    [{ zone: "d" }, "zone=d. Its values are b, c."],
    [{ rack: "d" }, "rack=d. None has that property."],
    [{ zone: "b", os: "debian" }, "all of zone=b,os=debian. Drop one of them."],
  ])("are none under %j, with the cause", (selector, cause) => {
    const nodeTypeSelector = Object.entries(selector).map(([property, value]) => ({ property, value }));
    expect(resolve({ nodeTypeSelector })).toBe(`NoMatchingType: No node type of NodeProvider "vms" has ${cause}`);
  });

  it("do not show the tenant a value that cannot be a label", () => {
    const provider = buildProvider([{ ...small, properties: { key: "ssh-ed25519 secret" } }]);
    const message = resolve({ nodeTypeSelector: [{ property: "key", value: "a" }] }, provider);
    expect(message).toMatch(/key=a. Check the property's name and values.$/);
  });

  it.each([
    [{ "kubernetes.io/arch": "arm64" }, "kubernetes.io/arch=arm64"],
    [{ "topology.kubernetes.io/zone": "d" }, "topology.kubernetes.io/zone=d"],
    [{ zone: "b", generation: "5", os: "debian", account: "x", "node.kubernetes.io/instance-type": "gpu" }, "=gpu"],
    [{ "failure-domain.beta.kubernetes.io/region": "north" }, "set topology.kubernetes.io/region"],
  ])("are none for Karpenter with the nodeLabels %j", (nodeLabels, message) => {
    expect(resolve({ nodeLabels })).toMatch(new RegExp(`^LabelConflict: .*${message}`));
  });

  it("stay with nodeLabels that one of them allows", () => {
    const nodeLabels = {
      zone: "c",
      team: "a",
      "beta.kubernetes.io/os": "linux",
      "vcluster.loft.sh/node-provider": "x",
    };
    expect(resolve({ nodeLabels })).toBe("small large gpu");
  });
});

it("keeps a pool's types through a heartbeat, and their digest through a change of price", () => {
  let provider = buildProvider([small]);
  const resolver = createResolver(buildSettings(), () => provider);
  const first = resolver.findPoolTypes("pool")!;
  const compare = (next: NodeProvider) => {
    provider = next;
    const { id, digest } = resolver.findPoolTypes("pool")!;
    return { sameId: id === first.id, sameDigest: digest === first.digest };
  };
  expect(compare(buildProvider([small], {}, { heartbeatTime: "later" }))).toEqual({ sameId: true, sameDigest: true });
  expect(compare(buildProvider([{ ...small, cost: 1 }]))).toEqual({ sameId: false, sameDigest: true });
  expect(compare(buildProvider([{ ...small, templateHash: "b" }]))).toEqual({ sameId: false, sameDigest: false });
});

it.each([
  [{}, "small"],
  [{ typeRef: "gone" }, undefined],
  [{ providerRef: "other" }, undefined],
  [{ pool: "removed" }, undefined],
])("finds for a claim with %j the type %s", (spec, name) => {
  const claim = fakeClaim();
  expect(setUpPool().resolver.findType({ ...claim, spec: { ...claim.spec, ...spec } })?.name).toBe(name);
});
