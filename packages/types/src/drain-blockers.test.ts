import { expect, it } from "vitest";
import { findDrainBlockers, getDrainBlockers, isWaitingEviction } from "./drain-blockers.ts";
import type { Pod, PodDisruptionBudget } from "./objects.ts";
import type { MachineClaim } from "./resources/machine-claim.ts";

const now = Date.parse("2026-01-01T00:10:00Z");
const buildOwner = (apiVersion: string, kind: string) => ({
  ownerReferences: [{ apiVersion, kind, name: "a", uid: "1" }],
});
const withToleration = (toleration: object) => ({ spec: { containers: [], tolerations: [toleration] } });

it.each([
  ["runs", {}, { status: { phase: "Running" } }, true],
  ["has not started", {}, {}, true],
  ["belongs to a DaemonSet", buildOwner("apps/v1", "DaemonSet"), {}, true],
  ["tolerates another taint", {}, withToleration({ key: "gpu", operator: "Exists" }), true],
  ["is a minute past its grace period", { deletionTimestamp: "2026-01-01T00:09:00Z" }, {}, true],
  ["is further past it", { deletionTimestamp: "2026-01-01T00:08:59Z" }, {}, false],
  ["has succeeded", {}, { status: { phase: "Succeeded" } }, false],
  ["has failed", {}, { status: { phase: "Failed" } }, false],
  ["is static", buildOwner("v1", "Node"), {}, false],
  ["tolerates every taint", {}, withToleration({ operator: "Exists" }), false],
  ["tolerates a drain", {}, withToleration({ key: "karpenter.sh/disrupted", effect: "NoSchedule" }), false],
])("whether a drain waits for a pod that %s", (_, metadata, rest, expected) => {
  expect(isWaitingEviction({ metadata: { name: "a", ...metadata }, ...rest }, now)).toBe(expected);
});

const READY = { phase: "Running", startTime: "2026-01-01T00:00:00Z", conditions: [{ type: "Ready", status: "True" }] };
const buildPod = (metadata: object = {}, status: object = {}): Pod => ({
  metadata: { namespace: "shop", name: "db", labels: { app: "db" }, ...metadata },
  status: { ...READY, ...status },
});
const buildBudget = ({ metadata, spec, status }: Record<string, object> = {}): PodDisruptionBudget => ({
  metadata: { namespace: "shop", name: "one", ...metadata },
  spec: { selector: { matchLabels: { app: "db" } }, ...spec },
  status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, ...status },
});
const held = (...budgets: string[]) => [{ pod: "shop/db", reason: "PodDisruptionBudget", budgets }];
const open = { status: { disruptionsAllowed: 1 } };
const short = { status: { currentHealthy: 0 } };
const unready = buildPod({}, { conditions: [] });
const notDb = { matchExpressions: [{ key: "app", operator: "NotIn", values: ["db"] }] };

it.each<[string, Pod, Record<string, object>[], object[]]>([
  ["allows no disruption", buildPod(), [{}], held("one")],
  ["allows one", buildPod(), [open], []],
  ["allows one, as does a second", buildPod(), [open, { ...open, metadata: { name: "b" } }], held("b", "one")],
  ["is in another namespace", buildPod(), [{ metadata: { namespace: "other" } }], []],
  ["selects other pods", buildPod(), [{ spec: { selector: notDb } }], []],
  ["has no selector", buildPod(), [{ spec: { selector: undefined } }], []],
  ["has the empty selector", buildPod(), [{ spec: { selector: {} } }], held("one")],
  ["covers a pod that is Pending", buildPod({}, { phase: "Pending" }), [{}], []],
  ["is met without an unready pod", unready, [{}], []],
  ["is not met, and covers an unready pod", unready, [short], held("one")],
  ["always lets unready pods go", unready, [{ ...short, spec: { unhealthyPodEvictionPolicy: "AlwaysAllow" } }], []],
  ["covers a static pod", buildPod(buildOwner("v1", "Node")), [{}], []],
])("what holds a drain when a budget %s", (_, pod, budgets, expected) => {
  expect(findDrainBlockers([pod], budgets.map(buildBudget), now)).toEqual(expected);
});

const annotate = (value: string) => ({ annotations: { "karpenter.sh/do-not-disrupt": value } });
const terminate = (deletionTimestamp: string) => ({ deletionTimestamp, deletionGracePeriodSeconds: 3600 });

it.each([
  ["may not be disrupted", annotate("true"), "DoNotDisrupt"],
  ["may not be disrupted for an hour", annotate("1h"), "DoNotDisrupt"],
  ["is past the time in which it may not be", annotate("5m"), undefined],
  ["has another value in that annotation", annotate("false"), undefined],
  ["has just been evicted", terminate("2026-01-01T01:09:50Z"), undefined],
  ["was evicted minutes ago", terminate("2026-01-01T01:05:00Z"), "Terminating"],
])("whether a pod that %s holds a drain", (_, metadata, reason) => {
  expect(findDrainBlockers([buildPod(metadata)], [], now)[0]?.reason).toBe(reason);
});

it.each(["{", "null", '[{"pod": 1}]'])("reads the annotation %s as no blockers", (text) => {
  const claim = { metadata: { name: "a", annotations: { "nodeyard.dev/drain-blockers": text } } };
  expect(getDrainBlockers(claim as unknown as MachineClaim)).toEqual([]);
});
