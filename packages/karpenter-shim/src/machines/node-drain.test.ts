import { expect, it } from "vitest";
import { isWaitingEviction } from "./node-drain.ts";

const now = Date.parse("2026-01-01T00:10:00Z");
const ownedBy = (apiVersion: string, kind: string) => ({
  ownerReferences: [{ apiVersion, kind, name: "a", uid: "1" }],
});
const tolerating = (toleration: object) => ({ spec: { containers: [], tolerations: [toleration] } });

it.each([
  ["runs", {}, { status: { phase: "Running" } }, true],
  ["has not started", {}, {}, true],
  ["belongs to a DaemonSet", ownedBy("apps/v1", "DaemonSet"), {}, true],
  ["tolerates another taint", {}, tolerating({ key: "gpu", operator: "Exists" }), true],
  ["is a minute past its grace period", { deletionTimestamp: "2026-01-01T00:09:00Z" }, {}, true],
  ["is further past it", { deletionTimestamp: "2026-01-01T00:08:59Z" }, {}, false],
  ["has succeeded", {}, { status: { phase: "Succeeded" } }, false],
  ["has failed", {}, { status: { phase: "Failed" } }, false],
  ["is static", ownedBy("v1", "Node"), {}, false],
  ["tolerates every taint", {}, tolerating({ operator: "Exists" }), false],
  ["tolerates a drain", {}, tolerating({ key: "karpenter.sh/disrupted", effect: "NoSchedule" }), false],
])("whether a drain waits for a pod that %s", (_, metadata, rest, expected) => {
  expect(isWaitingEviction({ metadata: { name: "a", ...metadata }, ...rest }, now)).toBe(expected);
});
