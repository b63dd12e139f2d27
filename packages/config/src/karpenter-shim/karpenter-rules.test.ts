import { describe, expect, it } from "vitest";
import { parseConfig } from "../loader/load.ts";
import { checkSchedule } from "./cron.ts";
import { configSchema as schema } from "./schema.ts";

const read = (text: string) => parseConfig("values.yaml", text, { schema });
const pool = (keys: string) =>
  read(`privateNodes: {autoNodes: [{provider: p, dynamic: [{name: a, ${keys}}]}]}`).privateNodes.autoNodes![0]!;
const budget = (keys: string) => `disruption: {budgets: [{nodes: 1, ${keys}}]}`;
const listOf = (count: number, item: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => item(index)).join();
const taint = (key: string, value = "v") => `{key: ${key}, value: "${value}", effect: NoSchedule}`;

describe("a pool", () => {
  it.each([
    ["nodeLabels: {karpenter.sh/nodepool: a}", "is reserved for Karpenter"],
    ["nodeLabels: {mykarpenter.sh/team: a}", "is reserved for Karpenter"],
    ["nodeLabels: {kubernetes.io/hostname: a}", "is reserved for Karpenter"],
    ["nodeLabels: {karpenter.sh/capacity-type: spot}", "are all on-demand"],
    ["deleteFirst: true, nodeLabels: {karpenter.sh/capacity-type: on-demand}", "are all reserved"],
    [`taints: [${taint("a")}, ${taint("a", "w")}]`, "taints[1]: repeats a:NoSchedule"],
    [`taints: [${taint("a")}], startupTaints: [${taint("a")}]`, "startupTaints[0]: repeats a:NoSchedule"],
    [`taints: [${taint("node.cilium.io/agent-not-ready")}]`, "Move it to startupTaints"],
    [`startupTaints: [${taint("karpenter.sh/disrupted")}]`, "is Karpenter's own taint"],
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
    expect(() => pool(`nodeLabels: {${listOf(91, (index) => `l${index}: a`)}}`)).toThrow("Keep at most 90");
    expect(() => pool(`disruption: {budgets: [${listOf(51, () => "{nodes: 1}")}]}`)).toThrow("Keep at most 50");
  });

  it("is checked in vCluster's older shape too", () => {
    const text = `privateNodes: {autoNodes: {static: [{name: a, provider: p, quantity: 1, taints: [${listOf(2, () => taint("a"))}]}]}}`;
    expect(() => read(text)).toThrow("static[0].taints[1]: repeats");
  });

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

describe("a schedule", () => {
  it.each(["@weekly", "*/15 0-6,22 ? JAN-mar sat,sun", "5/10 * 29 2 *", "0 0 31 2 mon"])("may be %s", (text) =>
    expect(checkSchedule(text)).toBe(text),
  );

  it.each([
    ["@every 1h", "is not a cron schedule"],
    ["0 0 9 * * *", "is not a cron schedule"],
    ["CRON_TZ=Europe/Oslo 0 9 * * *", "Write it in UTC"],
    ["0 24 * * *", "for the hour"],
    ["0 22-6 * * *", "the lower end of a range first"],
    ["0 0 * * sat-sun", "for the day of the week"],
    ["0 0 L * *", "for the day of the month"],
    ["*/0 * * * *", "for the minute"],
    ["0 0 30 2 *", "names no day that exists"],
  ])("may not be %s", (text, message) => expect(() => checkSchedule(text)).toThrow(message));
});

it.each([
  ["kubelet: {config: {kubeReserved: {pods: 1}}}", "kubeReserved.pods: cannot be reserved"],
  ["kubelet: {config: {evictionHard: {memory: 1Gi}}}", "evictionHard.memory: is not an eviction signal"],
  ["kubelet: {config: {evictionHard: {pid.available: 0}}}", "0% switches it off"],
  ["autoUpgrade: {concurrency: 4294967296}, autoNodes: [{provider: p, dynamic: [{name: a}]}]", "0 for no limit"],
  [
    `autoUpgrade: {concurrency: 1}, autoNodes: [{provider: p, dynamic: [{name: a, disruption: {budgets: [${listOf(50, () => "{nodes: 1}")}]}}]}]`,
    "concurrency: adds a budget",
  ],
  ["kubelet: {config: {podsPerCore: -1}}", "podsPerCore: is not a whole number"],
  ["kubelet: {config: {reservedSystemCPUs: 0}}", "reservedSystemCPUs: is not a list of CPUs"],
  [
    "joinNode: {nodeRegistration: {kubeletExtraArgs: [{name: reserved-cpus, value: all}]}}",
    "[0].value: is not a list of CPUs",
  ],
  [`joinNode: {nodeRegistration: {taints: [${taint("a")}, ${taint("a")}]}}`, "taints[1]: repeats"],
  [`joinNode: {nodeRegistration: {taints: [${taint("karpenter.sh/unregistered")}]}}`, "is Karpenter's own taint"],
  [
    `joinNode: {nodeRegistration: {taints: [${taint("a")}]}}, autoNodes: [{provider: p, dynamic: [{name: b, taints: [${taint("a", "w")}]}]}]`,
    "has another value in the taints of the pool b",
  ],
])("refuses privateNodes with %s", (text, message) => expect(() => read(`privateNodes: {${text}}`)).toThrow(message));

it("refuses a wait for repair that Karpenter cannot count", () => {
  expect(() => read("repair: {after: 2600000h}")).toThrow("repair.after: is too long for Karpenter");
});
