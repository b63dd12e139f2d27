import type { Event, Pod } from "@nodeyard/types";
import { expect, it } from "vitest";
import { sortNewestFirst } from "./events.ts";
import {
  buildPodStep,
  diagnosePod,
  diagnosePreemption,
  diagnoseUnknown,
  diagnoseUnmarked,
  parsePodRef,
  quoteScheduler,
} from "./pod.ts";
import { buildContainer, buildEvent, buildPod, buildUnschedulable } from "./test-fixtures.ts";

it.each([
  ["web", "default", "web", undefined],
  ["pod/web", "default", "web", undefined],
  ["pods/web", "default", "web", undefined],
  ["po/web", "default", "web", undefined],
  ["shop/web", "shop", "web", undefined],
  ["pod/shop/web", "shop", "web", undefined],
  ["podinfo/web", "podinfo", "web", undefined],
  ["pod/jobs/web", "jobs", "web", undefined],
  ["job", "default", "job", undefined],
  ["deployment/web", "default", "web", "Deployment"],
  ["deployment.apps/web", "default", "web", "Deployment"],
  ["StatefulSet/shop/db", "shop", "db", "StatefulSet"],
  ["cj/backup", "default", "backup", "CronJob"],
])("reads %s as %s/%s of the kind %s", (text, namespace, name, kind) => {
  const { workload, ...ref } = parsePodRef(text, "default");
  expect([ref, workload?.kind]).toEqual([{ namespace, name }, kind]);
});

it("adds up the containers' requests in the first step", () => {
  const container = buildContainer({ cpu: "750m" });
  expect(buildPodStep(buildPod({ containers: [container, container] }))).toEqual({
    kind: "pod",
    name: "shop/web",
    finding: "is Pending, and requests cpu=1500m",
  });
});

it.each<[string, Pod, string | undefined]>([
  ["has failed", buildPod({}, {}, { phase: "Failed" }), "Ended"],
  ["is being deleted", buildPod({}, { deletionTimestamp: "2026-01-01T00:00:00Z" }), "Ended"],
  ["has a gate", buildPod({ schedulingGates: [{ name: "quota" }] }), "Gated"],
  ["has no gate left", buildPod({ schedulingGates: [] }), undefined],
  ["has no spec", { metadata: { name: "web" } }, undefined],
])("a pod that %s gives %j", (_, pod, reason) => {
  expect(diagnosePod(pod)?.reason).toBe(reason);
});

it.each<[string | undefined, Event[], boolean, string, string]>([
  [undefined, [], false, "NotSeen", "default-scheduler"],
  [undefined, [buildEvent("FailedScheduling", "bind failed", "default-scheduler")], false, "Unknown", "does not know"],
  ["volcano", [buildEvent("Other", "noise", "kubelet")], false, "SchedulerNotFound", "volcano"],
  ["volcano", [], true, "OtherScheduler", "volcano, which runs"],
  ["volcano", [buildEvent("FailedScheduling", "2/3 tasks in gang", "volcano")], false, "OtherScheduler", "2/3 tasks"],
])("a pod for the scheduler %s that none has marked (%#)", (schedulerName, events, hasLease, ...[reason, cause]) => {
  expect(diagnoseUnmarked(buildPod({ schedulerName }), events, hasLease)).toMatchObject({
    reason,
    cause: expect.stringContaining(cause),
  });
});

it("a pod that is nominated to a node waits for the pods that it preempts", () => {
  expect(diagnosePreemption(buildPod())).toBeUndefined();
  expect(diagnosePreemption(buildPod({}, {}, { nominatedNodeName: "n1" }))?.cause).toContain("node n1");
});

it.each(["", " preemption: 0/1 nodes are available.", " no new claims to deallocate, preemption: none"])(
  "quotes the scheduler without %j",
  (suffix) => {
    const pod = buildPod({}, {}, buildUnschedulable(`1 Insufficient cpu.${suffix}`));
    expect(quoteScheduler(pod)).toBe("The scheduler says: 1 Insufficient cpu.");
  },
);

it.each([
  [[], "Unknown", "Karpenter has said nothing."],
  [["FailedScheduling", "Nominated"], "KarpenterRefuses", "Karpenter says: FailedScheduling."],
  [["Nominated", "FailedScheduling"], "Unknown", "Karpenter says: Nominated."],
])("admits that it does not know, with the newest of Karpenter's events %j", (reasons, reason, quote) => {
  const events = reasons.map((each) => buildEvent(each, each, "karpenter"));
  expect(diagnoseUnknown(buildPod({}, {}, buildUnschedulable("No.")), events)).toMatchObject({
    reason,
    cause: `nodeyard does not know the cause. The scheduler says: No. ${quote}`,
  });
});

it("sorts events by the latest time that each has", () => {
  const events = [
    { reason: "undated" },
    { reason: "once", eventTime: "2026-01-02T00:00:00Z" },
    { reason: "series", eventTime: "2026-01-01T00:00:00Z", series: { lastObservedTime: "2026-01-04T00:00:00Z" } },
    { reason: "legacy", lastTimestamp: "2026-01-03T00:00:00Z" },
  ] as Event[];
  expect(sortNewestFirst(events).map(({ reason }) => reason)).toEqual(["series", "legacy", "once", "undated"]);
});
