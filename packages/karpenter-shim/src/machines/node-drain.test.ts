import { expect, it } from "vitest";
import { createRecordingClient, fakeClaim, fakeLister, fakeNode, silentLog } from "../test-fixtures.ts";
import { deleteOnceDrained, isWaitingEviction } from "./node-drain.ts";

const now = Date.parse("2026-01-01T00:10:00Z");
const buildOwner = (apiVersion: string, kind: string) => ({
  ownerReferences: [{ apiVersion, kind, name: "a", uid: "1" }],
});
const withToleration = (toleration: object) => ({ spec: { containers: [], tolerations: [toleration] } });

it.each([
  ["runs", {}, { status: { phase: "Running" } }, true],
  ["has not started", {}, {}, true],
  ["belongs to a DaemonSet", buildOwner("apps/v1", "DaemonSet"), {}, true],
  ["tolerates another taint", {}, withToleration({ key: "gpu", operator: "Exists" }), true],
  ["is a minute past its grace period", { deletionTimestamp: "2026-01-01T00:09:00Z" }, {}, true],
  ["is further past it", { deletionTimestamp: "2026-01-01T00:08:59Z" }, {}, false],
  ["has succeeded", {}, { status: { phase: "Succeeded" } }, false],
  ["has failed", {}, { status: { phase: "Failed" } }, false],
  ["is static", buildOwner("v1", "Node"), {}, false],
  ["tolerates every taint", {}, withToleration({ operator: "Exists" }), false],
  ["tolerates a drain", {}, withToleration({ key: "karpenter.sh/disrupted", effect: "NoSchedule" }), false],
])("whether a drain waits for a pod that %s", (_, metadata, rest, expected) => {
  expect(isWaitingEviction({ metadata: { name: "a", ...metadata }, ...rest }, now)).toBe(expected);
});

const pod = { metadata: { name: "a" } };
const DELETE = ["patch MachineClaim nodeyard.dev/skip-drain", "delete MachineClaim"];
const otherNode = { ...fakeNode(), spec: { providerID: "nodeyard://team/other" } };

it.each([
  [
    "drains a node that has a pod, and keeps the claim",
    {},
    { Node: fakeNode(), Pod: pod },
    ["get Node", "list Pod", "patch Node", "delete Node"],
  ],
  ["deletes the claim of an empty node", {}, { Node: fakeNode() }, ["get Node", "list Pod", ...DELETE]],
  ["leaves another machine's node of the same name alone", {}, { Node: otherNode, Pod: pod }, ["get Node", ...DELETE]],
  [
    "reads nothing once the drain is skipped",
    { skipDrain: "true" },
    { Node: fakeNode(), Pod: pod },
    ["delete MachineClaim"],
  ],
])("Delete %s", async (_, annotations, live, expected) => {
  const calls: string[] = [];
  const client = createRecordingClient(calls, live);
  await deleteOnceDrained(
    { host: client, tenant: client, nodes: fakeLister(), log: silentLog },
    fakeClaim({ annotations }),
  );
  expect(calls).toEqual(expected);
});
