import { run } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { createFolder } from "../support/cli.ts";
import { promtool, renderMonitoring } from "../support/monitoring.ts";

/** Series in promtool's notation, one value a minute, and the alert that fires at each minute that is checked. */
type Case = [name: string, series: Record<string, string>, firing: Record<number, string | undefined>];

const none = undefined;
const HEALTHY = { up: "1x120", nodeyard_leader: "1x120" };
const blocked = (reason: string) => `nodeyard_shim_blocked{reason="${reason}"}`;
const age = (stage: string) => `nodeyard_pool_stage_age_seconds{pool="p", stage="${stage}"}`;
const outcome = (name: string) => `nodeyard_machines_total{pool="p", outcome="${name}"}`;
const bootTimeout = 'nodeyard_pool_stage_timeout_seconds{pool="p", stage="Booting"}';
const backoffs = 'nodeyard_pool_backoff_types{pool="p"}';

const COMMON: Case[] = [
  ["a dead service", { up: "1x10 0x20", nodeyard_leader: "1x10 stale" }, { 14: none, 17: "Down" }],
  ["a service scaled to 0", { up: "1x10 stale", nodeyard_leader: "1x10 stale" }, { 14: none, 17: "Down" }],
  ["one dead replica of two", { 'up{pod="b"}': "0x30" }, { 20: none }],
  ["no leader", { nodeyard_leader: "1x10 0x20" }, { 14: none, 17: "HasNoLeader" }],
  [
    "errors that go on",
    { 'nodeyard_reconciles_total{controller="c", result="error"}': "0+1x30 30x20" },
    { 10: none, 20: "KeepsFailing", 40: none },
  ],
];

const SHIM: Case[] = [
  ["another shim's tenant", { [blocked("OtherOwner")]: "1x10 0x10" }, { 4: none, 6: "ShimBlocked", 12: none }],
  [
    "an unreachable tenant",
    { [blocked("TenantUnreachable")]: "1x20 0x10", nodeyard_karpenter_up: "0x20 1x10" },
    { 4: none, 15: "TenantUnreachable", 22: none },
  ],
  [
    "a Karpenter that exits every few minutes",
    { nodeyard_karpenter_exits_total: "0x10 1x3 2x3 3x40" },
    { 17: none, 20: "KarpenterCrashLooping", 40: none },
  ],
  ["a Karpenter that hangs", { nodeyard_karpenter_up: "1x5 0x20" }, { 14: none, 17: "KarpenterNotResponding" }],
  [
    "a standby, which runs no Karpenter",
    { nodeyard_karpenter_up: "1x30", 'nodeyard_karpenter_up{pod="b"}': "0x30", 'nodeyard_leader{pod="b"}': "0x30" },
    { 20: none },
  ],
  [
    "a dead provider",
    { 'nodeyard_pool_provider_down{pool="p"}': "0 1 1 0x5 1x10 0x5" },
    { 8: none, 16: "ProviderNotResponding", 22: none },
  ],
  [
    "a pool's first two failures",
    { [outcome("JoinTimeout")]: "0x14 1x100", [outcome("Failed")]: "0x28 1x90", [outcome("Refused")]: "0+1x120" },
    { 20: none, 30: "MachinesFail", 100: none },
  ],
  [
    "a join that keeps failing",
    { 'nodeyard_pool_failing_joins{pool="p"}': "1 1 0x5 1x10 0x5" },
    { 7: none, 15: "JoinsFail", 21: none },
  ],
  [
    "back-offs with tries between them",
    { [backoffs]: "0x5 1x3 0 1x3 0 1x3 0 1x3 0 1x3 0x40" },
    { 15: none, 28: "PoolInBackoff", 60: none },
  ],
  ["one back-off", { [backoffs]: "0x5 1x9 0x30" }, { 16: none, 30: none }],
  [
    "a machine that outlasts its timeout",
    { [age("Booting")]: "0+60x25 0x5", [bootTimeout]: "840x30" },
    { 16: none, 21: "MachineStuck", 27: none },
  ],
  ["a slow machine with a long timeout", { [age("Booting")]: "0+60x90", [bootTimeout]: "7200x90" }, { 60: none }],
  ["a machine that is not destroyed", { [age("Deleting")]: "0+60x60" }, { 30: none, 37: "MachineStuck" }],
  ["an old Ready machine", { [age("Ready")]: "86400+60x60" }, { 50: none }],
  ["a drain that does not finish", { [age("Draining")]: "0+60x45 0x5" }, { 29: none, 40: "DrainStuck", 47: none }],
  [
    "a host's drain that does not finish",
    { 'nodeyard_pool_evacuation_age_seconds{pool="p"}': "0+60x20 0x5" },
    { 14: none, 17: "HostDrainStuck", 22: none },
  ],
  ["another tenant's shim", { 'nodeyard_pool_provider_down{namespace="other", pool="p"}': "1x30" }, { 20: none }],
];

const WEBHOOK: Case[] = [
  ["an empty pool", { nodeyard_placement_matching_nodes: "1x5 0x20" }, { 14: none, 17: "PoolIsEmpty" }],
  [
    "a former leader's gauge",
    { 'nodeyard_placement_matching_nodes{pod="b"}': "0x30", 'nodeyard_leader{pod="b"}': "0x30" },
    { 20: none },
  ],
  ["a skipped namespace", { nodeyard_placement_skipped_namespaces: "0x5 1x20" }, { 9: none, 12: "NamespacesSkipped" }],
];

/** As Prometheus stores it, with the labels of its target. */
function addTargetLabels(series: string, service: string): string {
  const [, name, own = ""] = /^(\w+)(?:\{(.*)\})?$/.exec(series) ?? [];
  const target = Object.entries({ namespace: "ns", service, pod: "a" }).filter(([key]) => !own.includes(`${key}=`));
  return `${name}{${[...target.map(([key, value]) => `${key}="${value}"`), own].filter(Boolean).join()}}`;
}

describe.each([
  ["karpenter-shim", "karpenter-shim-ns-metrics", [...COMMON, ...SHIM]],
  ["vm-provider", "vm-provider-metrics", COMMON],
  ["placement-webhook", "placement-webhook-metrics", [...COMMON, ...WEBHOOK]],
])("the alerts of %s", async (chart, service, cases) => {
  const { rules } = await renderMonitoring(chart);

  it.each(cases)("%s", async (_, series, firing) => {
    const input_series = Object.entries({ ...HEALTHY, ...series }).map(([name, values]) => ({
      series: addTargetLabels(name, service),
      values,
    }));
    const promql_expr_test = Object.entries(firing).map(([minute, alert]) => ({
      expr: 'count by (alertname, namespace) (ALERTS{alertstate="firing"})',
      eval_time: `${minute}m`,
      exp_samples: alert ? [{ labels: `{alertname="Nodeyard${alert}", namespace="ns"}`, value: 1 }] : [],
    }));
    const test = { rule_files: ["rules.json"], tests: [{ interval: "1m", input_series, promql_expr_test }] };
    const cwd = createFolder({ "rules.json": JSON.stringify(rules), "test.json": JSON.stringify(test) });
    expect(await run(promtool, ["test", "rules", "test.json"], { cwd })).toContain("SUCCESS");
  });

  it("each have a case", () => {
    const tested = cases.flatMap(([, , firing]) => Object.values(firing)).filter(Boolean);
    const alerts = rules.groups.flatMap((group) => group.rules.map(({ alert }) => alert.replace("Nodeyard", "")));
    expect(new Set(tested)).toEqual(new Set(alerts));
  });
});
