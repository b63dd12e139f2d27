import { describe, expect, it } from "vitest";
import { parseConfig } from "../loader/load.ts";
import { configSchema as schema } from "./schema.ts";

const read = (text: string) => parseConfig("values.yaml", text, { schema });
const pool = (keys: string) =>
  read(`privateNodes: {autoNodes: [{provider: p, dynamic: [{name: a, ${keys}}]}]}`).privateNodes.autoNodes![0]!;
const budget = (keys: string) => `disruption: {budgets: [{nodes: 1, ${keys}}]}`;
const repeatItem = (count: number, item: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => item(index)).join();
const taint = (key: string, value = "v") => `{key: ${key}, value: "${value}", effect: NoSchedule}`;

describe("a pool", () => {
  it.each([
    ["nodeLabels: {karpenter.sh/nodepool: a}", "is reserved for Karpenter"],
    ["nodeLabels: {mykarpenter.sh/team: a}", "is reserved for Karpenter"],
    ["nodeLabels: {kubernetes.io/hostname: a}", "is reserved for Karpenter"],
    ["nodeLabels: {karpenter.sh/capacity-type: spot}", "Move it to requirements"],
    ["nodeLabels: {karpenter.sh/capacity-type: reserved}", "are all on-demand"],
    ["deleteFirst: true, nodeLabels: {karpenter.sh/capacity-type: on-demand}", "are all reserved"],
    [`taints: [${taint("a")}, ${taint("a", "w")}]`, "taints[1]: repeats a:NoSchedule"],
    [`taints: [${taint("a")}], startupTaints: [${taint("a")}]`, "startupTaints[0]: repeats a:NoSchedule"],
    [`taints: [${taint("node.cilium.io/agent-not-ready")}]`, "Move it to startupTaints"],
    [`startupTaints: [${taint("karpenter.sh/disrupted")}]`, "is Karpenter's own taint"],
    ["limits: {memory: 8GB}", "Did you mean 8Gi?"],
    ["joinTimeout: 999ms", "joinTimeout: is out of range"],
    ["initTimeout: 24h1s", "initTimeout: is out of range"],
    ["keepFailedFor: 169h", "keepFailedFor: is out of range. Write 1s to 168h"],
    ["keepFailedFor: 0s", "or remove it to keep no machine"],
    ["weight: 101", "weight: is too large. Write 100 or less."],
    ["requirements: [{property: a, value: b, values: [c]}]", "has both value and values"],
    ["requirements: [{property: a, operator: Gte, value: b}]", "Give it one whole number"],
    ["requirements: [{property: a}]", "has nothing for In to compare with"],
    ["disruption: {budgets: [{nodes: 101%}]}", "is not a valid budget"],
    [budget("schedule: '@daily'"), "has only one of schedule and duration"],
    ["limits: {node: 3}", "limits.node: is not a node resource"],
    ["expireAfter: 0s", "would replace every node at once"],
    ["expireAfter: 2600000h", "expireAfter: is too long for Karpenter"],
    ["disruption: {budgets: [{nodes: 4294967296}]}", "is not a valid budget"],
    [budget("reasons: []"), "the budget would never apply"],
    [budget("schedule: '@daily', duration: 90s"), "duration: must be whole minutes"],
    [budget("schedule: '@daily', duration: 0m"), "duration: must be whole minutes"],
    [budget("schedule: '@daily', duration: 1d"), "is not a duration"],
    [budget("schedule: '0 9 * * 1-7', duration: 1h"), 'schedule: has "1-7" for the day of the week'],
  ])("with %s is refused", (keys, message) => expect(() => pool(keys)).toThrow(message));

  it("has no more labels and budgets than Karpenter takes", () => {
    expect(() => pool(`nodeLabels: {${repeatItem(91, (index) => `l${index}: a`)}}`)).toThrow("Keep at most 90");
    expect(() => pool(`disruption: {budgets: [${repeatItem(51, () => "{nodes: 1}")}]}`)).toThrow("Keep at most 50");
  });

  it("is checked in vCluster's older shape too", () => {
    const text = `privateNodes: {autoNodes: {static: [{name: a, provider: p, quantity: 1, taints: [${repeatItem(2, () => taint("a"))}]}]}}`;
    expect(() => read(text)).toThrow("static[0].taints[1]: repeats");
  });

  it("has defaults for everything but its name", () => {
    expect(pool("")).toEqual({
      name: "a",
      provider: "p",
      requirements: [],
      properties: {},
      nodeLabels: {},
      taints: [],
      startupTaints: [],
      limits: {},
      expireAfter: "Never",
      joinTimeout: 840_000,
      initTimeout: 900_000,
      deleteFirst: false,
      disruption: { consolidationPolicy: "WhenEmptyOrUnderutilized", consolidateAfter: "30s" },
    });
  });

  it.each([
    ["720h", "2592000s"],
    ["1.5m", "90s"],
    ["1ms", "1s"],
    ["Never", "Never"],
  ])("gives Karpenter the duration %s as %s", (written, expireAfter) => {
    expect(pool(`expireAfter: ${written}`)).toMatchObject({ expireAfter });
  });

  it.each([
    "nodeLabels: {karpenter.sh/capacity-type: on-demand}",
    "deleteFirst: true, nodeLabels: {karpenter.sh/capacity-type: reserved}",
    "nodeLabels: {karpenter.sh.example/a: b}",
    "taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]",
    `startupTaints: [${taint("node.cilium.io/agent-not-ready")}]`,
    "limits: {nodes: 0, hugepages-2Mi: 1Gi, nvidia.com/gpu: 8}",
    "disruption: {budgets: [{nodes: 0}, {nodes: 100%}]}",
  ])("may have %s", (keys) => expect(() => pool(keys)).not.toThrow());

  it("is put into the form that Karpenter takes", () => {
    const { taints, disruption } = pool(
      `taints: [${taint("a", "")}], ${budget("schedule: ' @daily', duration: 1.5h, reasons: [Empty, Empty]")}`,
    );
    expect([taints, disruption.budgets]).toEqual([
      [{ key: "a", effect: "NoSchedule" }],
      [{ nodes: "1", schedule: "@daily", duration: "90m", reasons: ["Empty"] }],
    ]);
  });
});
