import type { ConfigMap, NodeProvider } from "@nodeyard/types";
import { expect, it } from "vitest";
import { findPoolOutage, findProviderOutage } from "./outages.ts";
import { listPools, parsePoolReports } from "./pool-reports.ts";

const nowMs = Date.parse("2026-01-01T00:10:00Z");
const [FRESH, OLD, AHEAD] = ["2026-01-01T00:09:00Z", "2026-01-01T00:08:59Z", "2026-01-01T05:00:00Z"];
const REPORT = {
  tenant: "a",
  name: "w",
  provider: "vms",
  claimNamespace: "a",
  limits: {},
  phase: "Available",
  message: "",
};
const buildReports = (metadata: object, data: Record<string, string> = { w: JSON.stringify(REPORT) }): ConfigMap[] => [
  { metadata: { namespace: "a", name: "pools", creationTimestamp: OLD, ...metadata }, data },
];
const byShim = (time: string) => ({ manager: "nodeyard-karpenter-shim", time });
const heartbeat = (time: string) => ({ annotations: { "nodeyard.dev/heartbeat": time } });

it.each<[string, object, string | undefined]>([
  ["wrote a minute ago", { managedFields: [byShim(FRESH)] }, undefined],
  ["wrote before that", { managedFields: [byShim(OLD)] }, OLD],
  ["has a clock that is ahead", { managedFields: [byShim(OLD)], ...heartbeat(AHEAD) }, OLD],
  ["has a clock that is behind", { managedFields: [byShim(FRESH)], ...heartbeat(OLD) }, undefined],
  ["is dead, while Helm has just written", { managedFields: [{ manager: "helm", time: FRESH }, byShim(OLD)] }, OLD],
  ["has no managed fields", heartbeat(FRESH), undefined],
])("since when a shim is out that %s", (_, metadata, since) => {
  const [pool] = parsePoolReports(buildReports(metadata));
  expect(findPoolOutage(pool!, { providers: [], nowMs })?.since).toBe(since);
});

const buildProvider = (status: object | undefined, time?: string): NodeProvider => {
  const fields = Object.fromEntries(Object.keys(status ?? {}).map((key) => [`f:${key}`, {}]));
  const managedFields = time ? [{ subresource: "status", time, fieldsV1: { "f:status": fields } }] : [];
  return { metadata: { name: "vms", creationTimestamp: OLD, managedFields }, spec: {}, status };
};

it.each<[string, NodeProvider, string | undefined]>([
  ["runs, with a clock that is behind", buildProvider({ servedBy: "n", heartbeatTime: OLD }, FRESH), undefined],
  ["is dead, with a clock that was ahead", buildProvider({ servedBy: "n", heartbeatTime: AHEAD }, OLD), OLD],
  ["has just been stopped", buildProvider({ servedBy: "n" }, FRESH), FRESH],
  ["was never installed", buildProvider(undefined), OLD],
])("since when a provider is out that %s", (_, provider, since) => {
  expect(findProviderOutage(provider, nowMs)?.since).toBe(since);
});

it.each([
  [OLD, "TenantUnreachable", "ShimNotResponding"],
  [FRESH, "TenantUnreachable", "TenantUnreachable"],
  [FRESH, "KarpenterCrashing", "KarpenterCrashing"],
  [FRESH, "Ready", "ProviderNotResponding"],
])("with a dead provider, a report of %s that says %s gives %s", (time, reason, expected) => {
  const [pool] = parsePoolReports(buildReports(heartbeat(time), { w: JSON.stringify({ ...REPORT, reason }) }));
  expect(findPoolOutage(pool!, { providers: [buildProvider(undefined)], nowMs })?.reason).toBe(expected);
});

it.each(["{", "null", "[]", '{"name": "x"}', JSON.stringify({ ...REPORT, backoffs: 3 })])(
  "lists the other pools beside the report %s",
  (broken) => {
    const configured = JSON.stringify([REPORT, { ...REPORT, name: "new" }]);
    const metadata = { annotations: { "nodeyard.dev/configured-pools": configured } };
    const reports = buildReports(metadata, { broken, w: JSON.stringify(REPORT) });
    expect(listPools(reports).map(({ name, reason, phase }) => `${name} ${reason ?? phase}`)).toEqual([
      "broken InvalidReport",
      "w Available",
      "new NotReported",
    ]);
    expect(parsePoolReports(reports)).toHaveLength(1);
  },
);
