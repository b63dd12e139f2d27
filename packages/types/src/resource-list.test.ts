import fc from "fast-check";
import { expect, it } from "vitest";
import {
  findExceededLimit,
  fits,
  getDevices,
  type ResourceList,
  subtractResources,
  sumResources,
} from "./resource-list.ts";

const GPU = "nvidia.com/gpu";

it("sums quantities exactly, whatever their units", () => {
  const lists: ResourceList[] = [{ cpu: 0.1, memory: "1Gi" }, { cpu: "200m", memory: "512Mi" }, { [GPU]: 1 }];
  expect(sumResources(lists)).toEqual({ cpu: "300m", memory: "1536Mi", [GPU]: "1" });
});

it("undoes a sum by subtracting", () => {
  const list = fc.dictionary(
    fc.constantFrom("cpu", "memory", "constructor"),
    fc.nat().map((n) => `${n}m`),
  );
  fc.assert(
    fc.property(list, list, (a, b) => {
      const difference = subtractResources(sumResources([a, b]), b);
      expect(fits(a, difference) && fits(difference, a)).toBe(true);
    }),
  );
});

it("subtracts to no less than zero, and adds no resource", () => {
  expect(subtractResources({ cpu: 1, pods: 5 }, { cpu: 2, memory: "1Gi" })).toEqual({ cpu: "0", pods: "5" });
});

it.each<[ResourceList, boolean, string | undefined]>([
  [{}, true, undefined],
  [{ cpu: "4000m" }, true, undefined],
  [{ cpu: "4001m" }, false, "cpu"],
  [{ [GPU]: 0 }, true, undefined],
  // A resource that a list does not name is absent from a capacity, but unlimited in a limit.
  [{ [GPU]: 1, cpu: 4 }, false, undefined],
])("%j fits 4 CPUs: %s, and exceeds the limit on: %s", (requests, isFitting, limit) => {
  expect([fits(requests, { cpu: 4 }), findExceededLimit(requests, { cpu: 4 })]).toEqual([isFitting, limit]);
});

it("takes only extended resources for devices", () => {
  expect(getDevices({ cpu: 4, "hugepages-2Mi": "1Gi", [GPU]: 2 })).toEqual({ [GPU]: "2" });
});
