import type { NodeProvider } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { BackEnd, Offer } from "../back-end.ts";
import { buildProvider } from "../test-fixtures.ts";
import { findPrice } from "./price.ts";

const resources = { cpu: 2 };
const OFFERS = [{ name: "small", resources }];
const PUBLISHED = {
  phase: "Available" as const,
  observedGeneration: 2,
  nodeTypes: [{ name: "small", resources, cost: 7 }],
};

it.each<[string, number | undefined, NodeProvider["status"], Offer[] | undefined, number | undefined]>([
  ["the spec's cost, before it is published", 0.134, PUBLISHED, OFFERS, 0.134],
  ["a cost of 0", 0, PUBLISHED, OFFERS, 0],
  ["the published default", undefined, PUBLISHED, OFFERS, 7],
  ["a new default, while the published one is behind", undefined, { ...PUBLISHED, observedGeneration: 1 }, OFFERS, 20],
  ["unknown while the back end fails", undefined, { ...PUBLISHED, phase: "Failed" }, undefined, undefined],
  ["unknown while the type's size is", undefined, undefined, [{ name: "small", resources: {} }], undefined],
  ["unknown once the type is removed", undefined, { ...PUBLISHED, nodeTypes: [] }, [], undefined],
])("the price is %s", async (_, ...[cost, status, offers, price]) => {
  const spec = { terraform: { nodeTypes: [{ name: "small", cost }] } };
  const provider = buildProvider({ metadata: { name: "cloud", generation: 2 }, spec, status });
  const backEnd: Pick<BackEnd, "offers"> = {
    offers: () => (offers ? Promise.resolve(offers) : Promise.reject(new Error("down"))),
  };
  expect(await findPrice(provider, "small", { kind: "terraform", backEnd: backEnd as BackEnd })).toBe(price);
});
