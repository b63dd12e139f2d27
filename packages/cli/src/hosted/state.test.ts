import type { Pod, TenantClusterStatus } from "@nodeyard/types";
import { expect, it } from "vitest";
import { isClusterReady, listNotReadyReasons, listProblems, measureReadyMs } from "./state.ts";
import { buildPod, buildState, JOINABLE, READY } from "./test-fixtures.ts";

const etcd = buildPod("etcd-0");
const buildUnscheduled = (message: string) => ({ conditions: [{ type: "PodScheduled", status: "False", message }] });
const buildWaiting = (reason: string) => ({
  initContainerStatuses: [
    { name: "sidecar", image: "r/tc:1", imageID: "", ready: false, restartCount: 0, state: { waiting: { reason } } },
  ],
});
const waiting = { pods: { cp: { waitingFor: "The keys are lost." } } };

it.each<[string, Pod, Partial<TenantClusterStatus>, string]>([
  ["a pod that starts", buildPod("cp", buildWaiting("PodInitializing")), {}, "No control plane pod is Ready"],
  ["a pod that ends", buildPod("cp", READY, { deletionTimestamp: "2026" }), {}, "No control plane pod is Ready"],
  ["a pod of another namespace", buildPod("cp", READY, { namespace: "other" }), {}, "Deployment demo has no pod"],
  ["an evicted pod", buildPod("cp", { phase: "Failed" }), waiting, "Deployment demo has no pod"],
  ["a sidecar that waits", buildPod("cp", {}), waiting, "cp: The keys are lost."],
  ["the report of a pod that is gone", buildPod("new", {}), waiting, "No control plane pod is Ready"],
  ["no volume", buildPod("cp", buildUnscheduled("has unbound immediate PersistentVolumeClaims")), {}, "StorageClass"],
  ["no node", buildPod("cp", buildUnscheduled("Insufficient cpu.")), {}, "no node: Insufficient cpu."],
  ["no image", buildPod("cp", buildWaiting("ImagePullBackOff")), {}, "r/tc:1 cannot be pulled. Check image.registry"],
  ["a crash", buildPod("cp", buildWaiting("CrashLoopBackOff")), {}, "kubectl logs -n team cp -c sidecar"],
  ["no report", buildPod("cp"), { cluster: undefined }, "has not reported"],
  ["no endpoint", buildPod("cp"), { cluster: { ...JOINABLE, isJoinable: false, endpoint: undefined } }, "no endpoint"],
  ["no join data", buildPod("cp"), { cluster: { ...JOINABLE, isJoinable: false } }, "cannot join"],
])("a cluster with %s is not ready", (_, pod, status, reason) => {
  const state = buildState([etcd, pod], status);
  expect([isClusterReady(state), listNotReadyReasons(state)]).toEqual([false, [expect.stringContaining(reason)]]);
});

it("a cluster is ready while an upgrade is refused, and says why that is", () => {
  const state = buildState([etcd, buildPod("old"), buildPod("cp", {})], waiting);
  expect([isClusterReady(state), listNotReadyReasons(state)]).toEqual([true, ["cp: The keys are lost."]]);
});

it.each([
  [
    [etcd, buildPod("cp")],
    ["It clashes.", "etcd-0: The disk is full."],
  ],
  [[etcd, buildPod("cp", {})], ["etcd-0: The disk is full."]],
  [[], []],
])("lists only the problems that are current (%#)", (pods, problems) => {
  const cluster = { ...JOINABLE, problems: [{ reason: "Clash", message: "It clashes." }] };
  expect(listProblems(buildState(pods, { cluster, pods: { "etcd-0": { problem: "The disk is full." } } }))).toEqual(
    problems,
  );
});

it.each([
  [["12:00:00", "11:59:00"], 70_000],
  [["12:05:00"], 0],
  [[undefined], Infinity],
])("at 12:00:10, pods that became Ready at %j have been for %d ms", (times, expected) => {
  const pods = times.map((time, index) => {
    const lastTransitionTime = time && `2027-01-01T${time}Z`;
    return buildPod(`pod-${index}`, { conditions: [{ type: "Ready", status: "True", lastTransitionTime }] });
  });
  expect(measureReadyMs(buildState(pods), Date.parse("2027-01-01T12:00:10Z"))).toBe(expected);
});
