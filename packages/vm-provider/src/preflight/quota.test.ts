import type { ResourceQuota } from "@nodeyard/types";
import { expect, it } from "vitest";
import { computeQuotaCapacity, computeQuotaDemand, isQuotaFreedBy } from "./quota.ts";

const GIB = 2 ** 30;
const launcher = { requests: { pods: 1, cpu: 200, memory: 4 * GIB, "a.io/gpu": 1 }, limits: { cpu: 2000 } };
const demand = computeQuotaDemand({ priorityClassName: "high" }, launcher, [
  { storageClassName: "fast", bytes: 40 * GIB },
]);
const quota = (hard: object, used = {}, rest = {}) =>
  ({ metadata: { namespace: "vms", name: "q" }, spec: { hard, ...rest }, status: { used } }) as ResourceQuota;
const priorityScope = (name: string) => ({
  scopeSelector: { matchExpressions: [{ scopeName: "PriorityClass", operator: "In", values: [name] }] },
});

it.each<[ResourceQuota, number]>([
  [quota({ "requests.memory": "13Gi" }), 3],
  [quota({ memory: "13Gi" }, { memory: "6Gi" }), 1],
  [quota({ "requests.cpu": "1" }, { "requests.cpu": "300m" }), 3],
  [quota({ "limits.cpu": "5", pods: "9" }), 2],
  [quota({ "limits.cpu": "5" }, { "limits.cpu": "8" }), 0],
  [quota({ "requests.a.io/gpu": "2" }), 2],
  [quota({ "requests.storage": "100Gi" }), 2],
  [quota({ "fast.storageclass.storage.k8s.io/requests.storage": "50Gi" }), 1],
  [quota({ "slow.storageclass.storage.k8s.io/requests.storage": "0", services: "0" }), Infinity],
  [quota({ pods: "1" }, {}, { scopes: ["NotTerminating"] }), 1],
  [quota({ pods: "0" }, {}, { scopes: ["BestEffort"] }), Infinity],
  [quota({ pods: "1" }, {}, priorityScope("high")), 1],
  [quota({ pods: "0" }, {}, priorityScope("low")), Infinity],
])("a quota allows as many VMs as its scarcest resource (%#)", (given, count) => {
  expect(computeQuotaCapacity([given], demand, []).count).toBe(count);
});

it("admitted machines count against the quota, and the message names the quota", () => {
  expect(computeQuotaCapacity([quota({ "limits.cpu": "5" })], demand, [demand, demand]).shortage).toEqual({
    reason: "QuotaExceeded",
    message:
      "The ResourceQuota vms/q has 1 of its 5 limits.cpu left, and the VM needs 2. Raise it, or use a smaller type.",
  });
});

it("a full quota is freed by a machine only if that is as large as its successor", () => {
  const full = [quota({ memory: "8Gi", persistentvolumeclaims: "2" }, { memory: "8Gi", persistentvolumeclaims: "2" })];
  const smaller = { ...launcher, requests: { memory: 2 * GIB } };
  expect([launcher, smaller].map((old) => isQuotaFreedBy(full, demand, [], old))).toEqual([true, false]);
});
