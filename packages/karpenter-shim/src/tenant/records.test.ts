import { expect, it } from "vitest";
import { findFormerNames, findRenamed, parseRecords } from "./records.ts";

const configMap = (name: string, data = {}, release?: string) => ({
  metadata: { name: `karpenter-shim-${name}`, ...(release && { labels: { "app.kubernetes.io/instance": release } }) },
  data,
});
const ledger = configMap("old-ledger", { "workers-1": "{}" });
const fromChart = configMap("new-pools", {}, "release");

it("finds the machines of an earlier name in the same release, without asking the tenant", () => {
  const records = parseRecords([fromChart, ledger, configMap("old-identity", { release: "release" })]);
  expect(findRenamed(records, "new")?.message).toContain("machines under the name old: workers-1. Set it back");
});

it("lets a name change once the machines are gone", () => {
  const records = parseRecords([fromChart, configMap("old-ledger"), configMap("old-identity", { release: "release" })]);
  expect([findRenamed(records, "new"), findFormerNames(records, "new")]).toEqual([undefined, ["old"]]);
});

it("finds those that release 0.1 claimed by the tenant's nodes", () => {
  const records = parseRecords([fromChart, ledger]);
  expect(findRenamed(records, "new", { providerIds: ["nodeyard://old-machines/workers-1"] })).toBeDefined();
  expect(findRenamed(records, "new", { providerIds: ["nodeyard://new-machines/workers-2"] })).toBeUndefined();
});

it("takes another release in the namespace for no earlier name, even with its kubeconfig", () => {
  const records = parseRecords([fromChart, ledger, configMap("old-pools", { a: '{"cluster":"c"}' }, "another")]);
  expect(records.get("old")?.cluster).toBe("c");
  expect(findRenamed(records, "new", { cluster: "c", providerIds: [] })).toBeUndefined();
  expect(findFormerNames(records, "new")).toEqual([]);
});
