import { parseSelector, parseToleration, type PodSpec } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { buildPolicy, type Policy } from "../policy/policy.ts";
import { checkNodeSelection, computeMutation } from "./mutation.ts";
import { applyPatchInPlace, buildSpecPatch } from "./patch.ts";

const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const requiring = (nodeSelectorTerms: object[]) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});

const policy = (pool: string, overrides: Partial<Policy> = {}): Policy => ({
  ...buildPolicy("p", "p", { nodeSelector: parseSelector(pool) }),
  ...overrides,
});
const mutate = (spec: object, ...policies: Policy[]) => computeMutation(spec as PodSpec, policies);
const listMessages = (spec: object, ...policies: Policy[]) =>
  mutate(spec, ...policies).violations.map(({ message }) => message);

const NO_SPOT = { key: "spot", operator: "DoesNotExist" };
const ZONE = { key: "zone", operator: "Exists" };
const TEAM = parseToleration("team=a:NoSchedule");

describe("computeMutation", () => {
  it("puts equalities into the node selector, and the rest into every affinity term", () => {
    const required = [
      { key: "pool", operator: "In", values: ["a", "c"] },
      NO_SPOT,
      { key: "cores", operator: "Gt", values: ["4"] },
    ];
    const matchFields = [{ key: "metadata.name", operator: "In", values: ["b-1"] }];
    const mixed = policy("pool in (a,c),!spot,cores>4,os=linux");
    expect(mutate({}, mixed)).toEqual({
      mutation: { nodeSelector: { os: "linux" }, terms: [{ matchExpressions: required }], tolerations: [] },
      violations: [],
    });
    expect(mutate(requiring([{ matchExpressions: [ZONE] }, { matchFields }]), mixed).mutation.terms).toEqual([
      { matchExpressions: [ZONE, ...required] },
      { matchFields, matchExpressions: required },
    ]);
  });

  it("adds a requirement only to the terms that lack it", () => {
    const [has, lacks] = [{ matchExpressions: [NO_SPOT] }, { matchExpressions: [ZONE] }];
    expect(mutate(requiring([has]), policy("!spot")).mutation.terms).toBeUndefined();
    expect(mutate(requiring([has, lacks]), policy("!spot")).mutation.terms).toEqual([
      has,
      { matchExpressions: [ZONE, NO_SPOT] },
    ]);
  });

  it("adds what two policies share once, and no toleration that the pod has", () => {
    const shared = policy("!spot", { tolerations: [TEAM] });
    expect(mutate({}, shared, { ...shared }).mutation).toMatchObject({
      terms: [{ matchExpressions: [NO_SPOT] }],
      tolerations: [TEAM],
    });
    expect(mutate({ tolerations: [TEAM] }, shared).mutation.tolerations).toEqual([]);
  });

  it.each([
    ["pool=a", "b", true],
    ["pool=a", "a", false],
    ["pool!=b", "b", true],
    ["pool!=b", "c", false],
    ["!pool", "", true],
    ["pool>4", "4", true],
    ["zone=a", "b", false],
  ])("under %s, a pod that selects pool=%s is denied: %s", (pool, value, isDenied) => {
    expect(listMessages({ nodeSelector: { pool: value } }, policy(pool))).toEqual(
      isDenied
        ? [`the pod's nodeSelector has pool=${value}, but its pool is ${pool}. Remove pool=${value} from the pod.`]
        : [],
    );
  });

  it("replaces or removes a conflicting entry under Override, with a warning", () => {
    const { mutation, violations } = mutate(
      { nodeSelector: { pool: "b", spot: "yes", disk: "ssd" } },
      policy("pool=a,!spot", { onConflict: "Override" }),
    );
    expect(mutation.nodeSelector).toStrictEqual({ pool: "a", spot: undefined });
    expect(violations).toMatchObject(
      Array(2).fill({ isWarning: true, message: expect.stringContaining("was replaced") }),
    );
  });

  it("denies a pod under policies that contradict each other, whatever onConflict says", () => {
    const other = policy("pool=b", { displayName: "the other", onConflict: "Override" });
    expect(mutate({}, policy("pool=a"), policy("disk=ssd"), other).violations).toEqual([
      {
        policy: policy("pool=a"),
        message: "it asks, with the other, for pool=a,pool=b, which no node can have. Change a policy.",
      },
    ]);
  });

  it("changes nothing in Warn mode, and contradicts no other policy", () => {
    const warning = policy("pool=b,!spot", { mode: "Warn", tolerations: [TEAM] });
    expect(mutate({}, policy("pool=a"), warning)).toEqual({
      mutation: { nodeSelector: { pool: "a" }, tolerations: [] },
      violations: [
        {
          policy: warning,
          isWarning: true,
          message: "once enforced, it will confine this pod to nodes with pool=b,!spot.",
        },
      ],
    });
  });

  it("denies every pod under a policy that cannot be parsed", () => {
    expect(listMessages({}, policy("", { parseError: "Why." }))).toEqual([
      "it is invalid, and admits no pod until it is fixed. Why.",
    ]);
  });
});

it.each<[string, object, string | undefined]>([
  ["has both", { nodeSelector: { pool: "a" }, ...requiring([{ matchExpressions: [ZONE, NO_SPOT] }]) }, undefined],
  ["has neither", {}, "pool=a,!spot"],
  ["has another value", { nodeSelector: { pool: "b" }, ...requiring([{ matchExpressions: [NO_SPOT] }]) }, "pool=a"],
  ["has no term", { nodeSelector: { pool: "a" }, ...requiring([]) }, "!spot"],
  [
    "has one term without it",
    { nodeSelector: { pool: "a" }, ...requiring([{ matchExpressions: [NO_SPOT] }, {}]) },
    "!spot",
  ],
])("checkNodeSelection names what a pod lacks if it %s", (_, spec, missing) => {
  const [violation] = checkNodeSelection(spec as PodSpec, policy("pool=a,!spot"));
  expect(violation?.message).toEqual(missing && expect.stringContaining(`does not select ${missing}, so`));
});

describe("a large pod", () => {
  const wide = policy(times(20, (index) => `!key-${index}`).join());

  it("gets a short message", () => {
    expect(listMessages({ nodeSelector: { pool: "b".repeat(100_000) } }, policy("pool=a"))[0]?.length).toBeLessThan(
      1000,
    );
  });

  it("is denied if its terms could not be stored with the pool in each", () => {
    expect(listMessages(requiring(times(10_000, () => ({}))), wide)).toEqual([
      expect.stringContaining("the pod has 10000 nodeSelectorTerms"),
    ]);
  });

  it("gets a patch that is little more than what it adds", () => {
    const spec = requiring(times(1000, () => ({ matchExpressions: [ZONE] }))) as PodSpec;
    const patch = buildSpecPatch("", spec, mutate(spec, wide).mutation);
    applyPatchInPlace(spec, patch);
    expect(spec).toEqual(requiring(times(1000, () => ({ matchExpressions: [ZONE, ...wide.pool] }))));
    expect(JSON.stringify(patch).length).toBeLessThan(JSON.stringify(spec).length + 100);
  });
});
