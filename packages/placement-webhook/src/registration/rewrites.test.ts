import { policyOf } from "@nodeyard/config/placement-webhook";
import type { WebhookConfiguration } from "@nodeyard/types";
import { expect, it } from "vitest";
import { type Entry, ownedEntries } from "./entries.ts";
import { isRewritten, isSkipped, MAX_RESTORES, Restores } from "./rewrites.ts";

const NAME = "kubernetes.io/metadata.name";
const policy = policyOf("p", "p", { namespaces: ["named", "copied"] });
const original: Entry = {
  name: "pods.example",
  admissionReviewVersions: ["v1"],
  sideEffects: "None",
  clientConfig: {},
  rules: [{ resources: ["pods"], scope: "Namespaced" }],
  namespaceSelector: { matchExpressions: [{ key: NAME, operator: "In", values: ["named"] }] },
};
const narrow = (entry: Entry): Entry => ({
  ...entry,
  namespaceSelector: {
    matchExpressions: [
      ...entry.namespaceSelector!.matchExpressions!,
      { key: "control-plane", operator: "DoesNotExist" },
    ],
  },
});
const configurationOf = (webhooks: Entry[], metadata = {}): WebhookConfiguration => ({
  metadata: { name: "c", ...metadata },
  webhooks,
});
const copiesOf = (entry: Entry) =>
  ownedEntries(configurationOf([entry]), { policies: [policy], exemptNamespaces: ["kube-system"] }) as Entry[];
const skippedBy = (webhooks: Entry[], labels: object = { "control-plane": "true" }) =>
  policy.namespaces.filter((name) =>
    isSkipped(configurationOf(webhooks), policy, { metadata: { name, labels: { [NAME]: name, ...labels } } }),
  );

it("an added term is noticed, and skips only the namespaces that have its label", () => {
  const copies = copiesOf(original);
  const [clean, narrowed] = [
    [original, ...copies],
    [original, ...copies.map(narrow)],
  ];
  expect([clean, narrowed].map((webhooks) => isRewritten(configurationOf(webhooks), copies))).toEqual([false, true]);
  expect([skippedBy(clean), skippedBy(narrowed), skippedBy(narrowed, {})]).toEqual([[], ["copied"], []]);
});

it("the copies take over the namespaces of a chart's entry that was narrowed", () => {
  const narrowed = narrow(original);
  expect(skippedBy([narrowed, ...copiesOf(narrowed)])).toEqual([]);
});

it("selectors are restored a few times, and again only when something else changes", () => {
  const [restores, copies] = [new Restores(), copiesOf(original)];
  const canApply = (version: number, webhooks: Entry[], annotations = {}) =>
    restores.canApply(configurationOf(webhooks, { resourceVersion: `${version}`, annotations }), copies);
  const narrowed = [original, ...copies.map(narrow)];
  for (let round = 0; round < MAX_RESTORES; round++)
    expect([canApply(2 * round, narrowed), canApply(2 * round + 1, [original, ...copies])]).toEqual([true, true]);
  expect([canApply(100, narrowed), canApply(101, narrowed)]).toEqual([false, false]);
  expect(canApply(102, [original])).toBe(true);
  expect(canApply(103, narrowed, { "admissions.enforcer/disabled": "true" })).toBe(true);
});
