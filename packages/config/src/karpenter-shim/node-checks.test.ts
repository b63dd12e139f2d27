import { expect, it } from "vitest";
import { parseConfig } from "../loader/load.ts";
import { configSchema as schema } from "./schema.ts";

const read = (text: string) => parseConfig("values.yaml", text, { schema });
const repeatItem = (count: number, item: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => item(index)).join();
const taint = (key: string, value = "v") => `{key: ${key}, value: "${value}", effect: NoSchedule}`;

it.each([
  ["kubelet: {config: {kubeReserved: {pods: 1}}}", "kubeReserved.pods: cannot be reserved"],
  ["kubelet: {config: {evictionHard: {memory: 1Gi}}}", "evictionHard.memory: is not an eviction signal"],
  ["kubelet: {config: {evictionHard: {pid.available: 0}}}", "0% switches it off"],
  ["autoUpgrade: {concurrency: 4294967296}, autoNodes: [{provider: p, dynamic: [{name: a}]}]", "0 for no limit"],
  [
    `autoUpgrade: {concurrency: 1}, autoNodes: [{provider: p, dynamic: [{name: a, disruption: {budgets: [${repeatItem(50, () => "{nodes: 1}")}]}}]}]`,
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

it.each([
  "kubelet: {config: {kubeReserved: {cpu: 100m, pid: 1000}, evictionHard: {memory.available: 1Gi, nodefs.available: 0%}}}",
  'kubelet: {config: {reservedSystemCPUs: "0-1,4", anyOtherField: true}}',
  "joinNode: {nodeRegistration: {kubeletExtraArgs: [{name: local-storage-capacity-isolation, value: F}]}}",
  `joinNode: {nodeRegistration: {taints: [${taint("a")}]}}, autoNodes: [{provider: p, dynamic: [{name: b, taints: [${taint("a")}]}]}]`,
])("accepts privateNodes with %s", (text) => expect(() => read(`privateNodes: {${text}}`)).not.toThrow());

it("reports an invalid value, and does not run the checks that would read it", () => {
  expect(() => read("privateNodes: {kubelet: {config: {evictionHard: {memory.available: lots}}}}")).toThrow(
    /^[^\n]*memory\.available: "lots" is not a quantity[^\n]*$/,
  );
});
