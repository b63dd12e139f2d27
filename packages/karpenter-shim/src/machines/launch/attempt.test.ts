import { KeyedLock } from "@nodeyard/kube";
import type { MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  buildSettings,
  createRecordingClient,
  DELETED,
  fakeClaim,
  fakeLister,
  fakeNodeClaim,
} from "../../test-fixtures.ts";
import { findAnswered } from "./admission.ts";
import { attemptLaunch } from "./attempt.ts";
import { computeClaimName, type LaunchRequest, type LaunchResult } from "./request.ts";

const buildRequest = (poolName = "pool", attempt = 0) =>
  ({ nodeClaim: fakeNodeClaim(), pool: { name: poolName }, attempt }) as LaunchRequest;
const claim = fakeClaim();
const [refused, overLimit] = [{ cause: { reason: "OutOfStock" } }, { cause: { limit: "cpu" } }];

it.each<[string, { live?: MachineClaim; created?: LaunchResult; answer?: LaunchResult }, string, LaunchResult]>([
  ["creates a claim that is admitted", {}, "create, wait", claim],
  ["takes the claim that an earlier call created", { live: claim }, "wait", claim],
  ["leaves the name free after a limit", { created: overLimit }, "create", overLimit],
  [
    "uses up the name after a refusal",
    { answer: refused },
    "create, wait",
    { ...refused, isNameTaken: true, isFromEarlierCall: false },
  ],
  [
    "reports an earlier call's refusal",
    { live: claim, answer: refused },
    "wait",
    { ...refused, isNameTaken: true, isFromEarlierCall: true },
  ],
  [
    "passes over a claim that is deleted",
    { live: fakeClaim({ metadata: DELETED }) },
    "",
    { cause: { reason: "Terminating" }, isNameTaken: true, isFromEarlierCall: true },
  ],
])("an attempt %s", async (_, { live, created = claim, answer = claim }, steps, expected) => {
  const calls: string[] = [];
  const deps = {
    host: createRecordingClient([], { MachineClaim: live }),
    settings: buildSettings(),
    claims: fakeLister<MachineClaim>(),
    ledger: { isKnownAbsent: () => !live },
    locks: new KeyedLock(),
    creator: { create: async () => (calls.push("create"), created) },
    admission: { wait: async () => (calls.push("wait"), answer) },
  };
  expect([await attemptLaunch(deps, buildRequest()), calls.join(", ")]).toEqual([expected, steps]);
});

// A shim of another version must come to the same names.
it.each([
  ["pool", 0, "pool-2e7b72c8335a"],
  ["pool", 1, "pool-32f3f4da0954"],
  [`${"a".repeat(39)}-long`, 0, `${"a".repeat(39)}-2e7b72c8335a`],
])("names the claim of the pool %s at attempt %d", (poolName, attempt, expected) => {
  expect(computeClaimName(buildRequest(poolName, attempt))).toBe(expected);
});

it.each([
  ["True", "m-uid", true],
  ["False", "m-uid", true],
  ["Unknown", "m-uid", false],
  ["False", "earlier-uid", false],
] as const)("takes Admitted=%s on the cached claim %s for an answer: %s", (status, uid, isAnswer) => {
  const cached = fakeClaim({ metadata: { uid }, status: { conditions: [{ type: "Admitted", status }] } });
  expect(findAnswered(claim, cached)).toBe(isAnswer ? cached : undefined);
});
