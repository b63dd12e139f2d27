import { describe, expect, it } from "vitest";
import { buildOverview, type HostObjects } from "./overview.ts";

const [NOW, OLD] = ["2026-01-01T00:10:00Z", "2026-01-01T00:00:00Z"];
const buildReportsMetadata = (namespace: string, time = NOW) => ({
  namespace,
  labels: { "nodeyard.dev/pool-reports": namespace },
  annotations: { "nodeyard.dev/heartbeat": time },
});
const note = (values: Record<string, string | undefined>) => ({
  annotations: Object.fromEntries(
    Object.entries({ capacity: '{"cpu":"2"}', "node-claim": "nc", "node-stage": "Ready", ...values }).map(
      ([key, value]) => [`nodeyard.dev/${key}`, value],
    ),
  ),
});
const buildReport = (tenant: string, name: string, change = {}) =>
  JSON.stringify({
    tenant,
    name,
    provider: "vms",
    claimNamespace: `${tenant}-machines`,
    limits: { cpu: "8" },
    phase: "Available",
    message: "Ready.",
    ...change,
  });
const buildClaim = (name: string, { metadata, spec, status }: Record<string, object> = {}) => ({
  metadata: { namespace: "a-machines", name, ...note({}), ...metadata },
  spec: { tenant: "a", pool: "workers", providerRef: "vms", typeRef: "small", ...spec },
  status: { phase: "Available", message: "Running.", ...status },
});
const buildObjects = (claims: object[]) =>
  ({
    providers: [
      {
        metadata: { name: "vms" },
        spec: {},
        status: { phase: "Available", servedBy: "n", heartbeatTime: NOW, nodeTypes: [{ name: "small", cost: 10 }] },
      },
      { metadata: { name: "metal", creationTimestamp: NOW }, spec: {} },
    ],
    reports: [
      { metadata: buildReportsMetadata("b"), data: { workers: buildReport("b", "workers") } },
      {
        metadata: buildReportsMetadata("a"),
        data: { workers: buildReport("a", "workers"), gpu: buildReport("a", "gpu") },
      },
      { metadata: buildReportsMetadata("empty") },
    ],
    policies: [
      { metadata: { name: "for-b" }, spec: { namespaces: ["b"] }, status: { matchingNodes: 3, podsOutsidePool: 1 } },
      { metadata: { name: "by-selector" }, spec: {} },
    ],
    claims,
    nowMs: Date.parse(NOW),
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
    [
      "has recorded the cost of such a type",
      { spec: { typeRef: "old" }, status: { cost: 0.134 } },
      { cost: 0.134 },
      [2, "4", 10.134],
      10.134,
    ],
    ["has a capacity that is not JSON", { metadata: note({ capacity: "{" }) }, { cost: 10 }, [2, "2", 20], 20],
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

/** One pool with one machine, and nothing else. */
it("names the kind of a custom NodeProvider that nothing serves", () => {
  const objects = buildObjects([]);
  const providers = [{ metadata: { name: "own", creationTimestamp: OLD }, spec: { custom: { kind: "my-clod" } } }];
  const [row] = buildOverview({ ...objects, providers } as unknown as HostObjects).providers;
  expect(row?.message).toBe("No provider of the kind my-clod has seen the NodeProvider own.");
});

function buildOnePool(claim: Record<string, object>, { reportedAt = NOW, report = {}, provider = {} } = {}) {
  const objects = buildObjects([buildClaim("m", claim)]);
  const [vms] = objects.providers;
  const reports = [
    { metadata: buildReportsMetadata("a", reportedAt), data: { workers: buildReport("a", "workers", report) } },
  ];
  const providers = [{ ...vms, status: { ...vms?.status, ...provider } }];
  return buildOverview({ ...objects, providers, reports, policies: [] } as unknown as HostObjects);
}

const unjoined = note({ "node-stage": undefined });
const blockers = JSON.stringify([{ pod: "shop/db", reason: "PodDisruptionBudget", budgets: ["one"] }]);
const drain = (since: string) =>
  note({ "node-stage": "Draining", "node-stage-since": since, "drain-blockers": blockers });
const joinFailure = { step: "dns", reason: "NoDns", message: "No answer." };
const evacuating = { conditions: [{ type: "Evacuating", status: "True" }] };
const kept = {
  ...note({ "node-stage": undefined, failure: "JoinTimeout", "keep-until": NOW }),
  deletionTimestamp: OLD,
};

it.each<[string, Record<string, object>, phase: string, stage: string, problem?: string]>([
  ["is Ready", {}, "Available", "Ready", undefined],
  ["boots", { metadata: unjoined }, "Pending", "Booting", undefined],
  ["no shim made", { metadata: { annotations: {} } }, "Unknown", "Booting", undefined],
  ["cannot join", { metadata: unjoined, status: { joinFailure } }, "Pending", "Booting", "JoinFailed"],
  ["is not Ready", { metadata: note({ "node-stage": "NotReady" }) }, "Pending", "NotReady", "NodeNotReady"],
  ["has just met a budget", { metadata: drain(NOW) }, "Pending", "Draining", undefined],
  ["is held by a budget", { metadata: drain(OLD) }, "Pending", "Draining", "DrainBlocked"],
  ["holds its host", { metadata: drain(OLD), status: evacuating }, "Pending", "Draining", "HostDrainBlocked"],
  [
    "has failed, and is held",
    { metadata: drain(NOW), status: { phase: "Failed" } },
    "Failed",
    "Failed",
    "DrainBlocked",
  ],
  ["is kept for a look", { metadata: kept }, "Failed", "Failed", "JoinTimeout"],
  [
    "cannot be destroyed",
    { metadata: { deletionTimestamp: OLD }, status: { phase: "Pending", reason: "DestroyFailed" } },
    "Deleting",
    "Deleting",
    "DestroyFailed",
  ],
  ["has lost its shim's report", { spec: { tenant: "gone" } }, "Unknown", "Unknown", "ShimNotFound"],
])("a machine that %s", (_, claim, ...expected) => {
  const { machines, problems, healthy } = buildOnePool(claim);
  expect([machines[0]?.phase, machines[0]?.stage, problems[0]?.reason]).toEqual(expected);
  expect(healthy).toBe(problems.length === 0);
});

const failWith = (reason: string) => ({ report: { phase: "Failed", reason } });

it.each([
  ["its shim is dead", { reportedAt: OLD }, "Unknown ShimNotResponding", "Unknown Unknown"],
  ["its tenant is down", failWith("TenantUnreachable"), "Failed TenantUnreachable", "Unknown Unknown"],
  ["its Karpenter crashes", failWith("KarpenterCrashing"), "Failed KarpenterCrashing", "Available Ready"],
  ["its provider is dead", { provider: { heartbeatTime: OLD } }, "Failed ProviderNotResponding", "Unknown Ready"],
  ["its provider has failed", { provider: { phase: "Failed" } }, "Failed ProviderFailed", "Available Ready"],
])("a pool and its machine while %s", (_, change, ...expected) => {
  const { pools, machines, healthy } = buildOnePool({}, change);
  expect([`${pools[0]?.phase} ${pools[0]?.reason}`, `${machines[0]?.phase} ${machines[0]?.stage}`]).toEqual(expected);
  expect(healthy).toBe(false);
});

const broken = { name: "broken", available: 0 };

it.each([
  ["only a broken type", [broken], "Failed", ["NoUsableType"]],
  ["a broken type and a full one", [broken, { name: "small", available: 0, full: true }], "Available", []],
  ["a broken type and one that works", [broken, { name: "small" }], "Available", []],
])("a provider with %s", (_, nodeTypes, ...expected) => {
  const { providers, problems } = buildOnePool({}, { provider: { nodeTypes } });
  expect([providers[0]?.phase, problems.map(({ reason }) => reason)]).toEqual(expected);
});

const renewed = (renewTime: string) => [{ metadata: { namespace: "n", name: "w" }, spec: { renewTime } }];

it.each([
  ["runs", "True", renewed(NOW), undefined, 0],
  ["is dead", "True", renewed(OLD), "WebhookNotResponding", 0],
  ["was uninstalled", "True", [], "WebhookNotRegistered", 0],
  ["has a configuration of the user's own", "False", [], undefined, 1],
  ["has a Lease that may not be read", "True", undefined, undefined, 1],
])("a policy whose webhook %s", (_, registered, webhooks, ...expected) => {
  const status = {
    phase: "Available" as const,
    observedGeneration: 1,
    conditions: [{ type: "Registered", status: registered as "True" }],
  };
  const policies = [{ metadata: { name: "p" }, spec: {}, status }];
  const overview = buildOverview({ ...buildObjects([]), policies, webhooks });
  expect([overview.policies[0]?.reason, overview.notChecked.length]).toEqual(expected);
});
