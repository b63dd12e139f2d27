import type { Event, Pod } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import {
  buildPodStep,
  diagnoseDenial,
  diagnosePod,
  diagnoseUnschedulable,
  explainMissingPod,
  parsePodRef,
  sortNewestFirst,
} from "./pod.ts";

const metadata = { namespace: "shop", name: "web" };
const buildPod = (spec: object, rest: object = {}): Pod => ({ metadata, spec: { containers: [], ...spec }, ...rest });

it.each([
  ["web", "default", "web"],
  ["pod/web", "default", "web"],
  ["pods/web", "default", "web"],
  ["po/web", "default", "web"],
  ["shop/web", "shop", "web"],
  ["pod/shop/web", "shop", "web"],
  ["podinfo/web", "podinfo", "web"],
])("reads %s as %s/%s", (text, namespace, name) => {
  expect(parsePodRef(text, "default")).toEqual({ namespace, name });
});

it("adds up the containers' requests in the first step", () => {
  const container = { name: "c", resources: { requests: { cpu: "750m" } } };
  expect(buildPodStep(buildPod({ containers: [container, container] }))).toEqual({
    kind: "pod",
    name: "shop/web",
    finding: "is Pending, and requests cpu=1500m",
  });
});

it.each([
  ["is bound", buildPod({ nodeName: "n" }), "HasNode"],
  ["is bound and has ended", buildPod({ nodeName: "n" }, { status: { phase: "Failed" } }), "HasNode"],
  ["has failed", buildPod({}, { status: { phase: "Failed" } }), "Ended"],
  ["is being deleted", buildPod({}, { metadata: { ...metadata, deletionTimestamp: "2026-01-01T00:00:00Z" } }), "Ended"],
  ["has a gate", buildPod({ schedulingGates: [{ name: "quota" }] }), "Gated"],
  ["has no gate left", buildPod({ schedulingGates: [] }), undefined],
  ["has no spec", { metadata }, undefined],
])("a pod that %s gives %j", (_, pod, reason) => {
  expect(diagnosePod(pod)?.reason).toBe(reason);
});

it.each([
  ['Error creating: admission webhook "w" denied the request: Not pool c. Use a.', "Not pool c. Use a."],
  ["exceeded quota: pods", "exceeded quota: pods"],
])("shows the denial %j as %j", (message, cause) => {
  expect(diagnoseDenial(message)).toMatchObject({ reason: "Denied", cause: `The pod was refused: ${cause}` });
});

describe("a pod that does not exist", () => {
  const buildEvent = (name: string, message = "no"): Event => ({
    metadata,
    involvedObject: { kind: "ReplicaSet", name },
    message,
  });

  it.each([
    ["web", "web", true],
    ["web", "web-5d9c", true],
    ["db-0", "db", true],
    ["web", "webhook-5d9c", false],
    ["dbx-0", "db", false],
  ])("named %s belongs to the controller %s: %j", (name, owner, expected) => {
    expect(explainMissingPod({ namespace: "shop", name }, [buildEvent(owner)]) !== undefined).toBe(expected);
  });

  it("is explained by its controller's last failure", () => {
    const events = [buildEvent("web-1", "old"), buildEvent("web-2", "new"), buildEvent("other")];
    expect(explainMissingPod(metadata, events)).toMatchObject({
      steps: [{ kind: "ReplicaSet", name: "shop/web-2", finding: "cannot create its pod" }],
      cause: "The pod was refused: new",
    });
  });
});

describe("diagnoseUnschedulable", () => {
  it.each(["", " preemption: 0/1 nodes are available.", " no new claims to deallocate, preemption: none"])(
    "quotes the scheduler without %j",
    (suffix) => {
      const conditions = [{ type: "PodScheduled", status: "False", message: `1 Insufficient cpu.${suffix}` }];
      expect(diagnoseUnschedulable(buildPod({}, { status: { conditions } }), "Add a node.")).toEqual({
        reason: "Unschedulable",
        cause: "The scheduler says: 1 Insufficient cpu.",
        fix: "Add a node.",
      });
    },
  );

  it("names a scheduler that has said nothing", () => {
    expect(diagnoseUnschedulable(buildPod({ schedulerName: "volcano" }), "")).toMatchObject({
      reason: "NotSeen",
      cause: expect.stringContaining("volcano"),
    });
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
