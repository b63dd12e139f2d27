import { expect, it } from "vitest";
import { buildPoolStates, type PoolObjects } from "./pool-state.ts";
import { explainPools, listPoolDomains } from "./pools.ts";
import { buildDemand, buildPool, LARGE, NOW, secondsAgo, SMALL } from "./test-fixtures.ts";

const provider = { status: { nodeTypes: [{ name: "small", resources: { cpu: 3 } }] } };
const SETTINGS = {
  foreign: {},
  tainted: { template: { taints: [{ key: "gpu", effect: "NoSchedule" }] } },
  small: { reported: { types: [SMALL] } },
  reserved: { reported: { types: [SMALL] }, provider },
  unready: { class: {} },
  full: { reported: { types: [{ ...LARGE, cause: "limit", limit: "cpu" }] } },
  failing: { reported: { types: [{ ...LARGE, cause: "JoinTimeout" }] } },
  good: {},
  spare: {},
};
const term = { matchExpressions: [{ key: "team", operator: "NotIn", values: ["foreign"] }] };
const demand = buildDemand("3", {
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
});

it.each<[(keyof typeof SETTINGS)[], string, string[]]>([
  [["foreign"], "NoPoolMatches", ["foreign is the closest match"]],
  [["tainted", "foreign"], "NotTolerated", ["foreign is ruled out: NoPoolMatches", "tainted is the closest match"]],
  [["tainted", "small"], "NotTolerated", ["small is ruled out: NoTypeFits", "tainted is the closest match"]],
  [["reserved", "tainted"], "NoTypeFits", ["tainted is ruled out: NotTolerated", "reserved is the closest match"]],
  [["unready", "tainted"], "NoShim", ["tainted is ruled out: NotTolerated", "unready matches it"]],
  [["failing", "full"], "JoinTimeout", ["full is ruled out: LimitReached", "failing matches it"]],
  [
    ["spare", "good", "unready"],
    "NotYetClaimed",
    ["unready is ruled out: NoShim", "spare could take it", "good matches it"],
  ],
])("of the pools %j, the one that gets furthest gives %s", (names, reason, steps) => {
  const { explanation } = explainPools(
    demand,
    names.map((name) => buildPool({ name, ...SETTINGS[name] })),
  );
  const findings = explanation.steps
    .filter(({ kind }) => kind === "pool")
    .map(({ name, finding }) => `${name} ${finding.split(".")[0]}`);
  expect([explanation.reason, findings]).toEqual([reason, steps]);
});

it("counts the domains of the dynamic pools that are ready", () => {
  const pools = [buildPool(), buildPool({ name: "static", replicas: 1 }), buildPool({ name: "unready", class: {} })];
  expect([...new Set(listPoolDomains(pools, "team").map(({ value }) => value))]).toEqual(["a"]);
});

function buildState(clusterId: string, reports: object[]) {
  return buildPoolStates({
    nodePools: [buildPool({ name: "own-pool", template: { nodeClassRef: { name: "workers" } } }).nodePool],
    machineClasses: ["other", "workers"].map((name) => ({
      metadata: { name },
      spec: { providerRef: "declared" },
      status: { message: name },
    })),
    clusterId,
    reports: reports.map((report) => ({ name: "workers", provider: "declared", shim: buildShim(10), ...report })),
    providers: ["foreign", "declared", "reported"].map((name) => ({ metadata: { name }, spec: {} })),
    nodeClaims: [],
    nowMs: NOW,
  } as unknown as PoolObjects)[0];
}
const buildShim = (age: number) => ({ tenant: "t", namespace: "ns", reportedAt: secondsAgo(age) });

it.each([
  ["ours", "reported"],
  ["unknown", "declared"],
])("in the cluster %s, finds a pool's objects by its class, and the %s provider", (clusterId, providerName) => {
  const state = buildState(clusterId, [
    { cluster: "theirs", provider: "foreign" },
    { cluster: "ours", name: "other", provider: "foreign" },
    { cluster: "ours", provider: "reported" },
  ]);
  expect([state?.class?.status?.message, state?.provider?.metadata.name]).toEqual(["workers", providerName]);
});

const unreachable = { reason: "TenantUnreachable" };

it.each([
  ["a current report", [{ cluster: "ours" }], true, undefined],
  ["a stale report", [{ cluster: "ours", shim: buildShim(600) }], false, "ShimNotResponding"],
  ["a report of an outage", [{ cluster: "ours", ...unreachable }], false, "TenantUnreachable"],
  ["an outage of a shim that has never reached its tenant", [unreachable], false, "TenantUnreachable"],
  ["two such outages, of which either may be ours", [unreachable, unreachable], false, undefined],
  ["an outage of another tenant", [{ cluster: "theirs", ...unreachable }], false, undefined],
])("with %s, uses the report: %j", (_, reports, isUsed, reason) => {
  const state = buildState("ours", reports);
  expect([state?.report !== undefined, state?.shimOutage?.reason]).toEqual([isUsed, reason]);
});
