import { expect, it } from "vitest";
import { readVClusterValues } from "./config.ts";
import { buildHostPod, getHostPodRef } from "./pod.ts";

const tenant = { name: "vc", namespace: "team" };

it.each([
  [3, /^aaa-x-dev-x-vc$/],
  [52, /^a{52}-x-dev-x-vc$/],
  [53, /^a{52}-[0-9a-f]{10}$/],
])("translates a name of %i characters to %s", (length, pattern) => {
  expect(getHostPodRef({ namespace: "dev", name: "a".repeat(length) }, tenant)).toEqual({
    namespace: "team",
    name: expect.stringMatching(pattern),
  });
});

it.each([
  [undefined, false, { own: "x", pool: "a" }],
  ["node", false, { own: "x" }],
  ["node", true, undefined],
])("gives a pod on the node %s, with a scheduler: %s, the selector %j", (nodeName, hasScheduler, expected) => {
  const pod = { metadata: { name: "a" }, spec: { nodeName, nodeSelector: { own: "x" }, containers: [] } };
  const { spec } = buildHostPod(pod, tenant, { ...readVClusterValues({}), labels: { pool: "a" }, hasScheduler });
  expect([spec?.nodeName, spec?.nodeSelector]).toEqual([nodeName, expected]);
});
