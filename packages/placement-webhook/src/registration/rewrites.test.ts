import type { WebhookConfiguration } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildPolicy } from "../policy/policy.ts";
import { isRewritten, isSkipped, MAX_RESTORES, RestoreLimiter } from "./rewrites.ts";
import { buildManagedWebhooks, type Webhook } from "./webhooks.ts";

const NAME = "kubernetes.io/metadata.name";
const policy = buildPolicy("p", "p", { namespaces: ["named", "copied"] });
const original: Webhook = {
  name: "pods.example",
  admissionReviewVersions: ["v1"],
  sideEffects: "None",
  clientConfig: {},
  rules: [{ resources: ["pods"], scope: "Namespaced" }],
  namespaceSelector: { matchExpressions: [{ key: NAME, operator: "In", values: ["named"] }] },
};
const narrow = (entry: Webhook): Webhook => ({
  ...entry,
  namespaceSelector: {
    matchExpressions: [
      ...entry.namespaceSelector!.matchExpressions!,
      { key: "control-plane", operator: "DoesNotExist" },
    ],
  },
});
const buildConfiguration = (webhooks: Webhook[], metadata = {}): WebhookConfiguration => ({
  metadata: { name: "c", ...metadata },
  webhooks,
});
const buildCopies = (entry: Webhook) =>
  buildManagedWebhooks(buildConfiguration([entry]), {
    policies: [policy],
    exemptNamespaces: ["kube-system"],
  }) as Webhook[];
const findSkipped = (webhooks: Webhook[], labels: object = { "control-plane": "true" }) =>
  policy.namespaces.filter((name) =>
    isSkipped(buildConfiguration(webhooks), policy, { metadata: { name, labels: { [NAME]: name, ...labels } } }),
  );

it("an added term is noticed, and skips only the namespaces that have its label", () => {
  const copies = buildCopies(original);
  const [clean, narrowed] = [
    [original, ...copies],
    [original, ...copies.map(narrow)],
  ];
  expect([clean, narrowed].map((webhooks) => isRewritten(buildConfiguration(webhooks), copies))).toEqual([false, true]);
  expect([findSkipped(clean), findSkipped(narrowed), findSkipped(narrowed, {})]).toEqual([[], ["copied"], []]);
});

it("the copies take over the namespaces of a chart's entry that was narrowed", () => {
  const narrowed = narrow(original);
  expect(findSkipped([narrowed, ...buildCopies(narrowed)])).toEqual([]);
});

it("selectors are restored a few times, and again only when something else changes", () => {
  const [limiter, copies] = [new RestoreLimiter(), buildCopies(original)];
  const canApply = (version: number, webhooks: Webhook[], annotations = {}) =>
    limiter.canApply(buildConfiguration(webhooks, { resourceVersion: `${version}`, annotations }), copies);
  const narrowed = [original, ...copies.map(narrow)];
  for (let round = 0; round < MAX_RESTORES; round++)
    expect([canApply(2 * round, narrowed), canApply(2 * round + 1, [original, ...copies])]).toEqual([true, true]);
  expect([canApply(100, narrowed), canApply(101, narrowed)]).toEqual([false, false]);
  expect(canApply(102, [original])).toBe(true);
  expect(canApply(103, narrowed, { "admissions.enforcer/disabled": "true" })).toBe(true);
});
