import { expect, it } from "vitest";
import { buildEvent, buildPod, secondsAgo } from "./test-fixtures.ts";
import {
  diagnoseWorkload,
  explainMissingPod,
  explainRefusal,
  findPendingPod,
  findUnreadyPod,
  type Workload,
} from "./workloads.ts";

const metadata = { namespace: "shop", name: "web" };
const buildWorkload = (kind: string, spec: object = {}, status: object = {}): Workload => ({
  kind,
  metadata,
  spec,
  status,
});
const withCondition = (type: string, message?: string) => ({ conditions: [{ type, status: "True", message }] });
const running = buildPod(
  { nodeName: "n" },
  { name: "running", creationTimestamp: secondsAgo(60) },
  { phase: "Running", ...withCondition("Ready") },
);

it("prefers the pod without a node, and passes over those that have ended", () => {
  const [ended, bound, unbound] = [buildPod({}, {}, { phase: "Failed" }), buildPod({ nodeName: "n" }), buildPod()];
  expect([
    findPendingPod([running, ended, bound, unbound]),
    findPendingPod([ended, bound]),
    findPendingPod([running, ended]),
  ]).toEqual([unbound, bound, undefined]);
});

it("turns to a failed pod only while the workload lacks one", () => {
  const failed = buildPod({ nodeName: "n" }, {}, { phase: "Failed" });
  const results = [1, 2].map((replicas) =>
    findUnreadyPod(buildWorkload("Deployment", { replicas }), [failed, running]),
  );
  expect(results).toEqual([undefined, failed]);
});

it.each([
  ["is newer than its last pod", 30, {}, "from the event"],
  ["is older than its last pod", 90, {}, undefined],
  [
    "is older, but its condition holds",
    90,
    withCondition("ReplicaFailure", "from the condition"),
    "from the condition",
  ],
])("a controller's refusal that %s", (_, age, status, message) => {
  const event = { ...buildEvent("FailedCreate", "from the event"), lastTimestamp: secondsAgo(age) };
  expect(explainRefusal(buildWorkload("ReplicaSet", {}, status), [running], [event])?.cause).toBe(
    message && `The pod was refused: ${message}`,
  );
});

it.each([
  ["web", "web", true],
  ["web", "web-5d9c", true],
  ["db-0", "db", true],
  ["web", "webhook-5d9c", false],
  ["web", "web-api-5d9c", false],
  ["dbx-0", "db", false],
])("a missing pod named %s belongs to the controller %s: %j", (name, owner, expected) => {
  const event = { ...buildEvent("FailedCreate", "no"), involvedObject: { kind: "ReplicaSet", name: owner } };
  expect(explainMissingPod({ namespace: "shop", name }, [event]) !== undefined).toBe(expected);
});

it.each([
  [buildWorkload("Deployment"), [running], "HasNode", "Each of its pods"],
  [buildWorkload("Deployment", { replicas: 2 }), [running], "Unknown", "1 of its 2"],
  [buildWorkload("StatefulSet", { replicas: 0 }), [], "NoPods", "scaled to 0"],
  [buildWorkload("DaemonSet"), [], "NoPods", "no node matches"],
  [buildWorkload("CronJob"), [], "NoPods", "no Job"],
  [buildWorkload("Job", { suspend: true }), [], "NoPods", "suspended"],
  [
    buildWorkload("Job", { parallelism: 3, completions: 5 }, { succeeded: 4 }),
    [running],
    "HasNode",
    "Each of its pods",
  ],
  [buildWorkload("Job", {}, withCondition("Failed", "backoff limit")), [], "Ended", "backoff limit"],
])("a workload with no stuck pod (%#)", (workload, pods, reason, cause) => {
  expect(diagnoseWorkload(workload, pods)).toMatchObject({ reason, cause: expect.stringContaining(cause) });
});
