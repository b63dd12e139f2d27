import fc from "fast-check";
import { expect, it } from "vitest";
import { computeDefaultCost, formatCost, getClaimCost, sumCosts } from "./cost.ts";
import type { ResourceList } from "./resource-list.ts";
import type { MachineClaim } from "./resources/machine-claim.ts";

it.each<[ResourceList, number]>([
  [{}, 0],
  [{ cpu: 2, memory: "4Gi", pods: 110, "ephemeral-storage": "100Gi" }, 28],
  [{ cpu: "8", memory: "32Gi", "nvidia.com/gpu": "1" }, 10_144],
  [{ "nvidia.com/gpu": 8 }, 10_000],
  [{ cpu: 1, "nvidia.com/gpu": 0 }, 10],
  [{ cpu: "110m" }, 2],
])("%j costs %i by default", (resources, cost) => expect(computeDefaultCost(resources)).toBe(cost));

it.each<[(number | undefined)[], string]>([
  [[], "0"],
  [[0.1, 0.2], "0.3"],
  [[0.134, undefined, 0.134, 0.134], "0.402"],
  [[0.134, -0.2], "-0.066"],
  [[0.2, -0.2], "0"],
  [[1e-7], "0.0000001"],
  [[10_144, 0.000000001], "10144.000000001"],
  [[1e21], "1000000000000000000000"],
])("%j sum to %s", (costs, text) => expect(formatCost(sumCosts(costs))).toBe(text));

it("sums thousandths as whole numbers would", () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: -1e9, max: 1e9 })), (counts) => {
      expect(sumCosts(counts.map((count) => count / 1000))).toBe(counts.reduce((a, b) => a + b, 0) / 1000);
    }),
  );
});

it.each<[string, string, MachineClaim["status"], number | undefined]>([
  ["its recorded price", "small", { cost: 0.134 }, 0.134],
  ["a recorded price of 0", "small", { cost: 0 }, 0],
  ["its recorded price after its type is removed", "old", { cost: 0.134 }, 0.134],
  ["its type's price until one is recorded", "small", undefined, 0.2],
  ["an unknown amount with neither", "old", undefined, undefined],
  ["nothing once refused", "small", { conditions: [{ type: "Admitted", status: "False" }] }, 0],
])("a claim costs %s", (_, typeRef, status, cost) => {
  const spec = { providerRef: "cloud", typeRef, tenant: "t", pool: "p", joinSecretRef: { name: "m" } };
  const nodeTypes = [{ name: "small", resources: {}, cost: 0.2 }];
  const provider = { metadata: { name: "cloud" }, spec: {}, status: { nodeTypes } };
  expect(getClaimCost({ metadata: { name: "m" }, spec, status }, provider)).toBe(cost);
});
