import { canMatch, type Pod, type PodSpec } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { LabelConstraint } from "../constraints.ts";
import { buildNode, buildPod } from "../test-fixtures.ts";
import { buildAffinityConstraints } from "./pod-affinity.ts";
import { buildSpreadConstraints } from "./topology-spread.ts";

const taints = [{ key: "gpu", effect: "NoSchedule" }];
const nodes = [buildNode("a", { zone: "a", ssd: "" }), buildNode("b", { zone: "b" }, { taints }), buildNode("bare")];
const namespaces = [{ metadata: { name: "other", labels: { tier: "data" } } }];
const web = { app: "web" };
const on = (nodeName?: string, metadata: object = {}): Pod =>
  buildPod({ nodeName }, { name: "peer", labels: web, ...metadata });
const term = { topologyKey: "zone", labelSelector: { matchLabels: web } };

/** The zone c has no node yet, and "-" is a node without the label. */
function listAllowedZones(constraints: LabelConstraint[]): string {
  const isAllowed = (zone: string) =>
    constraints.every(({ selectors }) => canMatch(selectors, () => [zone === "-" ? undefined : zone]));
  return ["a", "b", "c", "-"].filter(isAllowed).join("");
}

const elsewhere = { namespace: "other" };
const required = (kind: string, ...terms: object[]) => ({
  [kind]: { requiredDuringSchedulingIgnoredDuringExecution: terms.map((each) => ({ ...term, ...each })) },
});
const [near, apart] = [(each = {}) => required("podAffinity", each), (each = {}) => required("podAntiAffinity", each)];

it.each<[string, object, Pod[], string, string?]>([
  ["an affinity", near(), [on("a")], "a", "a has shop/peer"],
  ["an affinity to no pod", near(), [on("a", elsewhere)], "", "no such pod in the namespace shop"],
  ["an affinity to a pending pod", near(), [on()], "", "shop/peer has no node either"],
  ["an affinity to a pod on a node without the label", near(), [on("bare")], "", "no such pod's node"],
  ["an affinity to its own group, as the first", near({ labelSelector: {} }), [], "abc"],
  ["an affinity to a named namespace", near({ namespaces: ["other"] }), [on("a"), on("b", elsewhere)], "b"],
  [
    "an affinity to labelled namespaces",
    near({ namespaceSelector: { matchLabels: { tier: "data" } } }),
    [on("a"), on("b", elsewhere)],
    "b",
  ],
  ["an affinity to all namespaces", near({ namespaceSelector: {} }), [on("a"), on("b", elsewhere)], "ab"],
  [
    "two affinities that no one pod meets",
    required("podAffinity", {}, { namespaces: ["other"] }),
    [on("a"), on("a", elsewhere)],
    "",
  ],
  ["an anti-affinity", apart(), [on("a"), on()], "bc-", "a has shop/peer"],
  ["an anti-affinity without a selector", apart({ labelSelector: undefined }), [on("a")], "abc-"],
  [
    "a preference",
    { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ podAffinityTerm: term }] } },
    [on("a")],
    "abc-",
  ],
])("%s allows", (_, affinity, pods, ...[zones, rule = ""]) => {
  const constraints = buildAffinityConstraints(buildPod({ affinity }), { pods, nodes, namespaces });
  expect([listAllowedZones(constraints), constraints[0]?.rule ?? ""]).toEqual([zones, expect.stringContaining(rule)]);
});

const spread = (rest: object = {}) => ({
  topologySpreadConstraints: [{ ...term, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule", ...rest }],
});
const withSsd = { nodeSelector: { ssd: "" } };

it.each<[string, Partial<PodSpec>, Pod[], string, string?]>([
  ["is even", spread(), [on("a"), on("b")], "abc"],
  ["is uneven", spread(), [on("a")], "bc"],
  ["allows more skew", spread({ maxSkew: 2 }), [on("a")], "abc"],
  ["is only preferred", spread({ whenUnsatisfiable: "ScheduleAnyway" }), [on("a")], "abc-"],
  ["wants more domains", spread({ minDomains: 3 }), [on("a"), on("b")], "c"],
  [
    "does not select the pod itself",
    spread({ labelSelector: { matchLabels: { app: "db" } } }),
    [on("a", { labels: { app: "db" } })],
    "abc",
  ],
  [
    "has only pods that do not count",
    spread(),
    [on("a", elsewhere), on("a", { deletionTimestamp: "now" }), on()],
    "abc",
  ],
  ["has only pods of another revision", spread({ matchLabelKeys: ["hash"] }), [on("a")], "abc"],
  ["honours taints", spread({ nodeTaintsPolicy: "Honor" }), [on("a")], "abc"],
  ["honours the selector", { ...spread(), ...withSsd }, [on("a")], "abc"],
  ["ignores the selector", { ...spread({ nodeAffinityPolicy: "Ignore" }), ...withSsd }, [on("a")], "bc"],
  ["is even, while Karpenter has an empty zone", spread(), [on("a"), on("b")], "c", "c"],
  [
    "is even, while Karpenter has an empty zone that the pod excludes",
    { ...spread(), nodeSelector: { zone: "a" } },
    [on("a")],
    "abc",
    "c",
  ],
])("a spread that %s allows", (_, spec, pods, ...[zones, offered]) => {
  const pod = buildPod(spec, { labels: { ...web, hash: "2" } });
  const listNewDomains = offered ? () => [{ value: offered }] : undefined;
  expect(listAllowedZones(buildSpreadConstraints(pod, { pods, nodes, namespaces }, listNewDomains))).toBe(zones);
});
