import { expect, it } from "vitest";
import { type Amounts, countFits, formatAmount, toAmounts } from "./amounts.ts";

it("CPU is in millicores under each of its names, and the rest in units", () => {
  expect(toAmounts({ cpu: 2, "requests.cpu": "250m", "limits.cpu": "1.5", memory: "1Ki", pods: "1k" })).toEqual({
    cpu: 2000,
    "requests.cpu": 250,
    "limits.cpu": 1500,
    memory: 1024,
    pods: 1000,
  });
});

it.each([
  ["cpu", 2000, "2"],
  ["limits.cpu", 4015, "4015m"],
  ["memory", 1023 * 2 ** 20, "1023Mi"],
  ["requests.memory", 1.26 * 2 ** 30, "1.3Gi"],
  ["hugepages-2Mi", 2 ** 30, "1Gi"],
  ["fast.storageclass.storage.k8s.io/requests.storage", 2 ** 31, "2Gi"],
  ["fast.storageclass.storage.k8s.io/persistentvolumeclaims", 3, "3"],
])("%s of %d is shown as %s", (name, amount, text) => {
  expect(formatAmount(name, amount)).toBe(text);
});

it.each<[Amounts, Amounts, number]>([
  [{ cpu: 10, memory: 7 }, { cpu: 2, memory: 2 }, 3],
  [{ cpu: 10 }, { cpu: 1, gpu: 1 }, 0],
  [{ cpu: 10 }, { cpu: 5, gpu: 0 }, 2],
  [{ cpu: -4 }, { cpu: 1 }, 0],
  [{}, {}, Infinity],
])("%j holds %j %d times", (free, requests, count) => {
  expect(countFits(free, requests)).toBe(count);
});
