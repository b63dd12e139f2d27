import { computeTemplateHash, getNodeTemplate } from "@nodeyard/auto-nodes/node-types";
import { ClaimAnnotation, type Labels, type MachineClaim, type ModuleTemplate } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { addCapacityType, buildNodeValues, mergeProperties } from "./node-template.ts";
import { buildProvider } from "./test-fixtures.ts";

const git = { repository: "https://git.invalid/modules" };
const spec = { providerRef: "cloud", typeRef: "t", tenant: "blue", pool: "p", joinSecretRef: { name: "m" } };
const claim: MachineClaim = { metadata: { namespace: "team", name: "m", uid: "uid" }, spec };
const ZONE = "topology.kubernetes.io/zone";

describe("a type's template", () => {
  it.each<[ModuleTemplate | undefined, ModuleTemplate | undefined, ModuleTemplate]>([
    [{ inline: "base", timeout: "5m" }, undefined, { inline: "base", timeout: "5m" }],
    [{ inline: "base" }, { inline: "own" }, { inline: "own" }],
    [{ inline: "base", timeout: "5m" }, { git }, { git, timeout: "5m" }],
    [{ git, timeout: "5m" }, { timeout: "9m" }, { git, timeout: "9m" }],
    [undefined, { inline: "" }, { inline: "" }],
  ])("from the provider's %j and its own %j is %j", (base, own, expected) => {
    expect(getNodeTemplate(buildProvider({ nodeTemplate: base }), { name: "t", nodeTemplate: own })).toEqual(expected);
  });

  it("must exist", () => {
    expect(() => getNodeTemplate(buildProvider(), { name: "t", nodeTemplate: { timeout: "9m" } })).toThrow(
      "Node type t has no nodeTemplate",
    );
  });
});

it.each<[Labels, Labels, Labels, Labels]>([
  [{ a: "1", b: "1", c: "1" }, { b: "2", c: "2" }, { c: "3" }, { a: "1", b: "2", c: "3" }],
  [{ a: "1" }, { a: "*", b: "*" }, { b: "3" }, { b: "3" }],
  [{ zone: "a,b" }, {}, { zone: "b" }, { zone: "b", [ZONE]: "b" }],
  [{ "topology.kubernetes.io/region": "west" }, {}, {}, { region: "west", "topology.kubernetes.io/region": "west" }],
  [{ zone: "short", [ZONE]: "long" }, {}, {}, { zone: "short", [ZONE]: "long" }],
])("merges the properties %j, %j and %j", (provider, type, own, expected) => {
  expect(
    mergeProperties(
      buildProvider({}, provider),
      { name: "t", properties: type },
      { ...claim, spec: { ...spec, properties: own } },
    ),
  ).toEqual({
    "vcluster.com/node-type": "t",
    "node.kubernetes.io/instance-type": "t",
    ...expected,
  });
});

it.each([
  [undefined, "on-demand"],
  ["spot", "spot"],
] as const)("gives a module the capacity type %s as %s", (capacityType, expected) => {
  expect(addCapacityType({}, { ...claim, spec: { ...spec, capacityType } })).toEqual({
    "karpenter.sh/capacity-type": expected,
  });
});

it("gives a module its claim, its type's resources as text, and a version with no suffix", () => {
  const metadata = { ...claim.metadata, annotations: { [ClaimAnnotation.version]: "v1.34.3+k3s1" } };
  const properties = { zone: "a" };
  expect(
    buildNodeValues({ metadata, spec }, { name: "t", resources: { cpu: 2 } }, properties, "#cloud-config"),
  ).toEqual({
    userData: "#cloud-config",
    kubeVersion: "v1.34.3",
    nodeClaim: { metadata: claim.metadata, spec: { ...spec, properties, vClusterRef: "blue" } },
    nodeType: {
      metadata: { name: "t" },
      spec: { providerRef: "cloud", resources: { cpu: "2", pods: "110" }, properties },
    },
  });
});

describe("the template hash", () => {
  const hash = (properties: Labels, revision = "first") =>
    computeTemplateHash(buildProvider(), { name: "t", properties }, revision);

  it("is the same in every release, because a change replaces nodes", () => {
    expect(hash({ image: "https://images.invalid/a" })).toBe("765ae4f4ba0f8ebc");
  });

  it.each<[Labels, string, boolean]>([
    [{}, "second", true],
    [{ image: "https://images.invalid/a" }, "first", true],
    [{ zone: "a, b" }, "first", false],
    [{ size: "*" }, "first", false],
    [{ "terraform.vcluster.com/credentials": "nodeyard/key" }, "first", false],
  ])("changes with %j and the revision %s: %s", (properties, revision, isChanged) => {
    expect(hash(properties, revision) !== hash({})).toBe(isChanged);
  });
});
