import { Metrics } from "@nodeyard/service";
import { type MachineClaim, type MachineStage, NODE_STAGES, type NodeProvider } from "@nodeyard/types";
import { expect, it, onTestFinished, vi } from "vitest";
import { buildSettings, fakeClaim, fakeLister } from "../test-fixtures.ts";
import { PoolGauges } from "./pool-gauges.ts";

const NOW = Date.parse("2026-01-01T00:00:00Z");
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();
function inStage(stage: MachineStage, seconds: number, { annotations, status }: Parameters<typeof fakeClaim>[0] = {}) {
  const phase = stage === "Failed" ? "Failed" : "Available";
  return fakeClaim({
    annotations: { nodeStage: NODE_STAGES.find((each) => each === stage), ...annotations },
    status: { phase, stage, stageSince: ago(seconds), ...status },
  });
}
const provider = (heartbeatTime?: string): NodeProvider => ({
  metadata: { name: "vms" },
  spec: {},
  status: { heartbeatTime },
});

function setUp(claims: MachineClaim[], providers = [provider(ago(5))], hasSynced = true) {
  vi.setSystemTime(NOW);
  onTestFinished(() => void vi.useRealTimers());
  const [metrics, term] = [new Metrics(), new AbortController()];
  const informers = { claims: fakeLister(...claims), providers: { ...fakeLister(...providers), hasSynced } };
  new PoolGauges(metrics, buildSettings()).followHost(informers, term.signal);
  const readAboveZero = async () =>
    (await metrics.text()).replaceAll(/pool="pool",?/g, "").match(/(?<=^nodeyard_pool_)(?!stage_timeout).* [^0].*/gm) ??
    [];
  return { readAboveZero, term };
}

const count = (stage: string, value = 1) => `machines{stage="${stage}"} ${value}`;
const age = (stage: string, seconds: number) => `stage_age_seconds{stage="${stage}"} ${seconds}`;
const joinFailure = { step: "dns", reason: "NoDns", message: "" };
const evacuating = (status: "True" | "False") => ({
  status: { conditions: [{ type: "Evacuating", status, lastTransitionTime: ago(70) }] },
});
const blockers = JSON.stringify(["a/b", "a/c"].map((pod) => ({ pod, reason: "DoNotDisrupt" })));

it.each<[string, MachineClaim[], string[]]>([
  ["no machine", [], []],
  ["two in a stage", [inStage("Booting", 10), inStage("Booting", 90)], [count("Booting", 2), age("Booting", 90)]],
  [
    "an unanswered claim",
    [fakeClaim({ metadata: { creationTimestamp: ago(30) } })],
    [count("Building"), age("Building", 30)],
  ],
  [
    "a stage that its provider has not saved",
    [inStage("Booting", 900, { annotations: { nodeStage: "Ready", nodeStageSince: ago(40) } })],
    [count("Ready"), age("Ready", 40)],
  ],
  ["a clock that is ahead", [inStage("Ready", -5)], [count("Ready")]],
  ["a machine kept for a look", [inStage("Failed", 900, { annotations: { keepUntil: ago(-60) } })], [count("Failed")]],
  [
    "one that is still there afterwards",
    [inStage("Failed", 900, { annotations: { keepUntil: ago(60) } })],
    [count("Failed"), age("Failed", 60)],
  ],
  ["a failing join", [inStage("Booting", 0, { status: { joinFailure } })], [count("Booting"), "failing_joins{} 1"]],
  ["a join that worked after all", [inStage("Ready", 0, { status: { joinFailure } })], [count("Ready")]],
  [
    "a blocked drain",
    [inStage("Draining", 0, { annotations: { drainBlockers: blockers } })],
    [count("Draining"), 'blocked_drains{reason="DoNotDisrupt"} 1'],
  ],
  ["a host's drain", [inStage("Draining", 0, evacuating("True"))], [count("Draining"), "evacuation_age_seconds{} 70"]],
  ["a host's drain that was called off", [inStage("Ready", 0, evacuating("False"))], [count("Ready")]],
])("with %s, and 0 after the term", async (_, claims, expected) => {
  const { readAboveZero, term } = setUp(claims);
  expect(await readAboveZero()).toEqual(expected);
  term.abort();
  expect(await readAboveZero()).toEqual([]);
});

it.each([
  ["an old heartbeat", [provider(ago(61))], true, true],
  ["a withdrawn heartbeat", [provider()], true, true],
  ["no NodeProvider", [], true, true],
  ["a cache that is still empty", [], false, false],
])("whether the provider is down with %s", async (_, providers, hasSynced, isDown) => {
  expect(await setUp([], providers, hasSynced).readAboveZero()).toEqual(isDown ? ["provider_down{} 1"] : []);
});
