import { expect, it } from "vitest";
import { computeDefaultCost } from "./cost.ts";
import type { ResourceList } from "./resource-list.ts";

it.each<[ResourceList, number]>([
  [{}, 0],
  [{ cpu: 2, memory: "4Gi", pods: 110, "ephemeral-storage": "100Gi" }, 28],
  [{ cpu: "8", memory: "32Gi", "nvidia.com/gpu": "1" }, 10_144],
  [{ "nvidia.com/gpu": 8 }, 10_000],
  [{ cpu: 1, "nvidia.com/gpu": 0 }, 10],
  [{ cpu: "110m" }, 2],
])("%j costs %i by default", (resources, cost) => expect(computeDefaultCost(resources)).toBe(cost));
