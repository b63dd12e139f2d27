import { describe, expect, it } from "vitest";
import { isDaemonPod, isFinished, parseKey, readKubeconfigText, toKey } from "./objects.ts";

it.each([
  ["a/b", { namespace: "a", name: "b" }],
  ["b", { name: "b" }],
])("the key %s stands for %j", (key, ref) => {
  expect([parseKey(key), toKey(ref)]).toEqual([ref, key]);
});

it.each([
  ["Succeeded", true],
  ["Failed", true],
  ["Running", false],
  ["Unknown", false],
  [undefined, false],
])("a pod in the phase %s is finished: %s", (phase, expected) => {
  expect(isFinished({ metadata: { name: "a" }, status: { phase } })).toBe(expected);
});

const owner = { apiVersion: "apps/v1", name: "a", uid: "1" };

it.each([
  [{}, false],
  [{ ownerReferences: [{ ...owner, kind: "DaemonSet" }] }, true],
  [{ ownerReferences: [{ ...owner, kind: "ReplicaSet" }] }, false],
  [{ annotations: { "vcluster.loft.sh/owner-set-kind": "DaemonSet" } }, true],
  [{ annotations: { "vcluster.loft.sh/owner-set-kind": "StatefulSet" } }, false],
])("a pod with %j is a DaemonSet's: %s", (metadata, expected) => {
  expect(isDaemonPod({ metadata: { name: "a", ...metadata } })).toBe(expected);
});

describe("readKubeconfigText", () => {
  /** Each key holds its own name. */
  const buildSecret = (keys: string[]) => ({
    metadata: { name: "a" },
    data: Object.fromEntries(keys.map((key) => [key, btoa(key)])),
  });

  it.each([
    [["value", "config", "kubeconfig"], undefined, "kubeconfig"],
    [["value", "config"], undefined, "config"],
    [["ca", "value"], undefined, "value"],
    [["only"], undefined, "only"],
    [["kubeconfig", "mine"], "mine", "mine"],
  ])("of the keys %j, given %s, reads %s", (keys, given, key) =>
    expect(readKubeconfigText(buildSecret(keys), given)).toBe(key),
  );

  it.each([
    [[], undefined],
    [["a", "b"], undefined],
    [["config"], "absent"],
  ])("does not guess among %j, given %s", (keys, given) => {
    expect(() => readKubeconfigText(buildSecret(keys), given)).toThrow(`its keys are [${keys.join(", ")}]`);
  });
});
