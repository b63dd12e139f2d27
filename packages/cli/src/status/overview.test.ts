import { describe, expect, it } from "vitest";
import { buildOverview, type HostObjects } from "./overview.ts";

const buildReport = (tenant: string, name: string) =>
  JSON.stringify({
    tenant,
    name,
    provider: "vms",
    claimNamespace: `${tenant}-machines`,
    limits: { cpu: "8" },
    phase: "Available",
    message: "Ready.",
  });
const buildClaim = (name: string, { metadata, spec, status }: Record<string, object> = {}) => ({
  metadata: { namespace: "a-machines", name, annotations: { "nodeyard.dev/capacity": '{"cpu":"2"}' }, ...metadata },
  spec: { tenant: "a", pool: "workers", providerRef: "vms", typeRef: "small", ...spec },
  status: { phase: "Available", message: "Running.", ...status },
});
const buildObjects = (claims: object[]) =>
  ({
    providers: [
      { metadata: { name: "vms" }, status: { phase: "Available", nodeTypes: [{ name: "small", cost: 10 }] } },
      { metadata: { name: "metal" } },
    ],
    reports: [
      { metadata: { namespace: "b" }, data: { workers: buildReport("b", "workers") } },
      { metadata: { namespace: "a" }, data: { workers: buildReport("a", "workers"), gpu: buildReport("a", "gpu") } },
      { metadata: { namespace: "empty" } },
    ],
    policies: [
      { metadata: { name: "for-b" }, spec: { namespaces: ["b"] }, status: { matchingNodes: 3, podsOutsidePool: 1 } },
      { metadata: { name: "by-selector" }, spec: {} },
    ],
    claims,
    clusters: { statuses: [], pods: [], forbidden: [] },
  }) as unknown as HostObjects;

describe("a second claim in a pool with one running machine", () => {
  const refusal = { phase: "Failed", conditions: [{ type: "Admitted", status: "False" }] };
  const deletion = { deletionTimestamp: "2026-01-01T00:00:00Z" };

  it.each<[string, Record<string, object>, object, [machines: number, cpu: string, cost: number], number]>([
    ["runs too", {}, { phase: "Available", cost: 10 }, [2, "4", 20], 20],
    ["is being deleted", { metadata: deletion }, { phase: "Deleting", cost: 10 }, [2, "4", 20], 20],
    ["was refused", { status: refusal }, { phase: "Failed", cost: 0 }, [1, "2", 10], 10],
    ["has a type that is gone", { spec: { typeRef: "old" } }, { cost: undefined }, [2, "4", 10], 10],
    ["has another provider", { spec: { providerRef: "metal" } }, { cost: undefined }, [2, "4", 10], 10],
    ["is of another pool", { spec: { pool: "gpu" } }, { pool: "gpu" }, [1, "2", 10], 20],
    ["is of another tenant", { spec: { tenant: "c" } }, { tenant: "c" }, [1, "2", 10], 20],
    ["is in another namespace", { metadata: { namespace: "x" } }, { namespace: "x" }, [1, "2", 10], 20],
  ])("%s", (_, second, row, ...[[machines, cpu, cost], total]) => {
    const overview = buildOverview(buildObjects([buildClaim("m1"), buildClaim("m2", second)]));
    expect(overview.machines[1]).toMatchObject({ name: "m2", ...row });
    expect(overview.pools[1]).toMatchObject({ tenant: "a", name: "workers", machines, used: { cpu }, cost });
    expect(overview.cost).toBe(total);
  });
});

it.each([
  [undefined, ["a/gpu", "a/workers", "b/workers"], ["m1", "stray", "m2"], ["by-selector", "for-b"]],
  ["a", ["a/gpu", "a/workers"], ["m1", "stray"], ["by-selector"]],
  ["b", ["b/workers"], ["m2"], ["by-selector", "for-b"]],
  ["b-machines", [], ["m2"], ["by-selector"]],
  ["other", [], [], ["by-selector"]],
])("the namespace %j shows the pools %j, the machines %j and the policies %j", (namespace, ...expected) => {
  const claims = [
    buildClaim("m2", { metadata: { namespace: "b-machines" }, spec: { tenant: "b" } }),
    buildClaim("stray", { metadata: { namespace: "a" } }),
    buildClaim("m1"),
  ];
  const { pools, machines, policies } = buildOverview(buildObjects(claims), namespace);
  expect([
    pools.map(({ tenant, name }) => `${tenant}/${name}`),
    machines.map(({ name }) => name),
    policies.map(({ name }) => name),
  ]).toEqual(expected);
});

it("counts a provider's types and a policy's nodes, and shows an object without status as Pending", () => {
  expect(buildOverview(buildObjects([]))).toMatchObject({
    providers: [
      { name: "metal", phase: "Pending", types: 0, message: expect.stringContaining("No provider has seen it") },
      { name: "vms", phase: "Available", types: 1 },
    ],
    policies: [
      { name: "by-selector", message: expect.stringContaining("No placement-webhook has seen it") },
      { name: "for-b", nodes: 3, podsOutside: 1 },
    ],
    cost: 0,
  });
});
