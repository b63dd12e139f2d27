import { buildPoolTypes, findTypeDrift, resolveKubeletSettings } from "@nodeyard/auto-nodes/pools";
import {
  CAPACITY_TYPE_LABEL as KEY,
  type CapacityType,
  type NodeClaim,
  parseSelector,
  type PublishedType,
} from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildSettings, fakeClaim, setUpPool } from "../test-fixtures.ts";
import { buildCapacityLabels, withShownCapacityType } from "../workarounds/capacity-reservations.ts";
import { listCandidates } from "./candidates.ts";
import { buildInstanceTypes } from "./offerings.ts";

const resources = { cpu: 2, memory: "4Gi" };
const firm: PublishedType = { name: "firm", resources, cost: 3 };
const spot: PublishedType = { name: "spot", resources, cost: 1, capacityType: "spot" };
const byProperty: PublishedType = { name: "spot", resources, cost: 1, properties: { [KEY]: "spot" } };
const requiring = (operator: string, ...values: string[]) => ({
  requirements: [{ property: KEY, operator, ...(values.length > 0 && { values }) }],
});
const both = requiring("In", "spot", "on-demand");

/** What could be launched for a NodeClaim, in order, as `type:label`. */
function listLaunchable(pool: object, types: PublishedType[], selector = ""): string {
  const { poolTypes, resolver } = setUpPool(pool, types);
  const nodeClaim = { metadata: { labels: { [KEY]: "spot" } }, spec: { requirements: parseSelector(selector) } };
  return [...listCandidates(nodeClaim as unknown as NodeClaim, poolTypes, resolver.getLabelKeys())]
    .flatMap(({ type, labels }) => (type.available === 0 ? [] : `${type.name}:${labels[KEY]}`))
    .join(" ");
}

it.each<[string, object, string]>([
  ["says nothing", {}, "firm:on-demand"],
  ["requires only that the label exists", requiring("Exists"), "firm:on-demand"],
  ["excludes reserved", requiring("NotIn", "reserved"), "firm:on-demand"],
  ["excludes spot", requiring("NotIn", "spot"), "firm:on-demand"],
  ["requires on-demand", requiring("In", "on-demand"), "firm:on-demand"],
  ["allows both", both, "spot:spot firm:on-demand"],
  ["allows both, as vCluster writes it", { nodeTypeSelector: both.requirements }, "spot:spot firm:on-demand"],
  ["allows both, and is static", { ...both, quantity: 1, deleteFirst: true }, "spot:spot firm:on-demand"],
  ["allows both, and has deleteFirst", { ...both, deleteFirst: true }, "firm:reserved"],
  ["requires spot", { nodeTypeSelector: [{ property: KEY, value: "spot" }] }, "spot:spot"],
  ["excludes on-demand", requiring("NotIn", "on-demand"), "spot:spot"],
])("launches for a pool that %s, by a type's field or its property", (_, pool, expected) => {
  expect([spot, byProperty].map((type) => listLaunchable(pool, [firm, type]))).toEqual([expected, expected]);
});

it("takes a pool's property for every type that has no capacityType", () => {
  const fixed: PublishedType = { ...firm, name: "fixed", capacityType: "on-demand" };
  expect(listLaunchable({ properties: { [KEY]: "spot" } }, [firm, fixed])).toBe("firm:spot fixed:on-demand");
});

it.each([
  `${KEY}=spot`,
  `${KEY}=spot,node.kubernetes.io/instance-type in (spot)`,
  "node.kubernetes.io/instance-type in (spot)",
])("launches nothing for a NodeClaim with %s in a pool that has not asked for spot", (selector) => {
  expect([spot, byProperty].map((type) => listLaunchable({}, [firm, type], selector))).toEqual(["", ""]);
});

it.each([
  [`${KEY}=spot,node.kubernetes.io/instance-type in (spot,firm)`, "spot:spot"],
  [`${KEY}=on-demand,node.kubernetes.io/instance-type in (spot,firm)`, "firm:on-demand"],
  [`${KEY}=spot,node.kubernetes.io/instance-type in (firm)`, "firm:on-demand"],
])("serves a NodeClaim with %s by %s", (selector, expected) => {
  expect(listLaunchable(both, [firm, spot], selector)).toBe(expected);
});

it("prefers spot at the same cost, and tells Karpenter that it is cheaper", () => {
  const types = [firm, { ...spot, cost: firm.cost }];
  expect(listLaunchable(both, types)).toBe("spot:spot firm:on-demand");
  const offered = buildInstanceTypes(setUpPool(both, types).poolTypes, () => ({ count: 1, isHealthy: true }), []);
  const [first, second] = offered.flatMap(({ offerings }) => offerings);
  expect(first?.requirements).toContainEqual({ key: KEY, operator: "In", values: ["spot"] });
  expect(first?.price).toBeLessThan(second?.price ?? 0);
});

it("keeps an unavailable on-demand offering for the older nodes of a type that a property makes spot", () => {
  const [type] = buildInstanceTypes(setUpPool(both, [byProperty]).poolTypes, () => ({ count: 1, isHealthy: true }), []);
  const onDemand = { key: KEY, operator: "In", values: ["on-demand"] };
  expect(type?.offerings[1]?.requirements).toContainEqual(onDemand);
  expect(type?.offerings[1]).toMatchObject({ available: false, price: type?.offerings[0]?.price });
});

it.each<[CapacityType | undefined, object, PublishedType, string | undefined]>([
  [undefined, {}, { ...firm, name: "spot" }, undefined],
  [undefined, {}, byProperty, undefined],
  [undefined, both, byProperty, undefined],
  [undefined, requiring("In", "on-demand"), byProperty, undefined],
  [undefined, both, spot, "TypeChanged"],
  ["on-demand", both, byProperty, "TypeChanged"],
  ["spot", both, spot, undefined],
  ["spot", both, { ...firm, name: "spot" }, "TypeChanged"],
  ["spot", {}, spot, "TypeNotInPool"],
  ["spot", {}, byProperty, "TypeChanged"],
])(
  "gives a machine that was claimed as %s, in the pool %j with the type %j, the drift %s",
  (built, pool, type, reason) => {
    const claim = fakeClaim();
    const spec = { ...claim.spec, typeRef: "spot", capacityType: built };
    expect(findTypeDrift({ ...claim, spec }, setUpPool(pool, [firm, type]).poolTypes)).toBe(reason);
  },
);

it("keeps a spot node's label when its pool gets deleteFirst", () => {
  const { pool, poolTypes } = setUpPool({ deleteFirst: true }, [firm]);
  expect(buildCapacityLabels(pool, poolTypes.types[0], "spot")).toEqual({ [KEY]: "spot" });
});

it.each<[object, string[]]>([
  [both, ["spot", "on-demand"]],
  [{ deleteFirst: true }, ["reserved"]],
])("reports the capacity types of the pool %j as its nodes show them", (written, expected) => {
  const { pool, poolTypes } = setUpPool(written, [firm, spot]);
  expect(poolTypes.types.flatMap((type) => withShownCapacityType(pool, type).labels.get(KEY))).toEqual(expected);
});

it.each<[object, PublishedType, string]>([
  [{}, spot, `name spot in a requirement on ${KEY}`],
  [{ ...requiring("In", "spot"), deleteFirst: true }, spot, "Remove deleteFirst"],
  [requiring("In", "spot"), firm, "Its values are on-demand"],
])("says why the pool %j has no type", (written, type, message) => {
  const settings = buildSettings(written);
  const provider = { metadata: { name: "vms" }, spec: {}, status: { nodeTypes: [type] } };
  const sources = { settings, kubelet: resolveKubeletSettings(settings), getMeasured: () => undefined };
  expect(buildPoolTypes(settings.pools.get("pool")!, provider, sources)).toHaveProperty(
    "message",
    expect.stringContaining(message),
  );
});
