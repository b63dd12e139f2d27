import type { Node, Pod } from "@nodeyard/types";
import { expect, it } from "vitest";
import { diagnoseBoundPod } from "./bound-pod.ts";
import { buildEvent, buildNode, buildPod } from "./test-fixtures.ts";

const ready = { node: buildNode("n") };
const dead = { node: buildNode("n", {}, {}, "Unknown") };
const waiting = (reason: string, key = "containerStatuses") => ({
  [key]: [{ name: "app", state: { waiting: { reason, message: "why" } } }],
});
const rejected = {
  phase: "Failed",
  reason: "NodeAffinity",
  message: "Pod was rejected: Predicate NodeAffinity failed",
};
const sandboxed = { conditions: [{ type: "PodReadyToStartContainers", status: "True" }] };

it.each<[string, Pod["status"], { node?: Node } | undefined, string, RegExp]>([
  ["runs after a failed mount", { phase: "Running" }, ready, "HasNode", /^It is bound to the node n\.$/],
  ["pulls its image after a failed mount", sandboxed, ready, "HasNode", /node n\.$/],
  ["cannot mount", waiting("ContainerCreating"), ready, "HasNode", /kubelet says: FailedMount: no secret/],
  ["cannot pull", waiting("ImagePullBackOff"), ready, "HasNode", /container app: ImagePullBackOff: why/],
  ["crashes in an init container", waiting("CrashLoopBackOff", "initContainerStatuses"), ready, "HasNode", /CrashLoop/],
  ["has no such node", {}, {}, "NodeNotFound", /nodeName is n/],
  ["has a node that the user may not read", { phase: "Running" }, undefined, "HasNode", /node n/],
  ["has a dead node", waiting("ImagePullBackOff"), dead, "NodeNotReady", /not Ready/],
  ["has ended on a node that has gone since", { phase: "Succeeded" }, {}, "HasNode", /ended as Succeeded/],
  ["was evicted", { phase: "Failed", message: "The node was low on memory" }, ready, "HasNode", /low on memory/],
  ["was rejected", rejected, ready, "KubeletRejected", /rejected it with NodeAffinity/],
])("a bound pod that %s", (_, status, found, ...[reason, cause]) => {
  const events = [buildEvent("FailedMount", "no secret", "kubelet")];
  expect(diagnoseBoundPod(buildPod({ nodeName: "n" }, {}, status), found, events)).toMatchObject({
    reason,
    cause: expect.stringMatching(cause),
  });
});
