import type { PodSpec } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildContainer, buildPod } from "../test-fixtures.ts";
import { buildDaemonSetPod, type DaemonSet } from "./daemon-sets.ts";
import { findPortConflict } from "./host-ports.ts";
import { describeRequest, describeShortfall, findShortfall } from "./size.ts";

const agent = { name: "agent", spec: { containers: [buildContainer({ cpu: "3", memory: "100Mi" })] } };
const offered = { cpu: "2", memory: "1000000000", pods: "1" };

it.each<[Record<string, string>, string | undefined]>([
  [{ cpu: "0", memory: "853Mi" }, undefined],
  [
    { memory: "854Mi" },
    "of its 1Gi memory, reservations take 70Mi and 953Mi is allocatable. Of that, others take 100Mi (agent 100Mi). That leaves 853Mi, and the pod needs 854Mi.",
  ],
  [
    { memory: "854Mi", cpu: "1m" },
    "it has 2 cpu allocatable. Of that, others take 3 (agent 3). That leaves 0, and the pod needs 1m.",
  ],
  [{ pods: "1" }, "it has room for 1 pods, and others take 1."],
])("shows the sum of the scarcest resource of %j", (requests, text) => {
  const shortfall = findShortfall(requests, offered, [agent]);
  expect(shortfall && describeShortfall(shortfall, "others", { memory: "1Gi" })).toBe(text);
});

const sidecar = buildContainer({ cpu: "200m" }, { restartPolicy: "Always" });

it.each<[Partial<PodSpec>, string]>([
  [{ initContainers: [buildContainer({ cpu: "1" })] }, ""],
  [
    { initContainers: [sidecar, buildContainer({ cpu: "2" })] },
    "200m for sidecars, plus 1 for a larger init container",
  ],
  [
    { resources: { requests: { cpu: "3" } }, overhead: { cpu: "250m" } },
    "2 for the pod's own resources, plus 250m for the overhead of its RuntimeClass",
  ],
])("names what a pod needs beyond its containers (%#)", (spec, text) => {
  expect(describeRequest({ containers: [buildContainer({ cpu: "1" })], ...spec }, "cpu")).toBe(
    text && ` Its containers request 1, plus ${text}.`,
  );
});

it("sizes a DaemonSet by its pod, or else by its template's requests and limits", () => {
  const containers = [{ name: "c", resources: { requests: { cpu: "1" }, limits: { cpu: "2", memory: "1Gi" } } }];
  const daemonSet = {
    metadata: { name: "agent" },
    spec: { selector: {}, template: { spec: { containers } } },
  } as DaemonSet;
  const pod = buildPod({ containers: [buildContainer({ cpu: "5" })], affinity: { nodeAffinity: {} } });
  expect(buildDaemonSetPod(daemonSet).spec.containers[0]?.resources?.requests).toEqual({ cpu: "1", memory: "1Gi" });
  expect(buildDaemonSetPod(daemonSet, pod).spec).toEqual({ containers: pod.spec?.containers });
});

it.each([
  [{ hostPort: 80 }, true],
  [{ hostPort: 80, hostIP: "10.0.0.1" }, true],
  [{ hostPort: 80, hostIP: "10.0.0.2" }, false],
  [{ hostPort: 80, protocol: "UDP" }, false],
  [{ containerPort: 80 }, false],
])("the port %j conflicts with 10.0.0.1:80: %j", (port, expected) => {
  const withPort = (each: object) => ({ containers: [buildContainer({}, { ports: [each] })] });
  const other = { name: "other", spec: withPort({ hostPort: 80, hostIP: "10.0.0.1" }) };
  expect(findPortConflict(withPort(port), [other]) !== undefined).toBe(expected);
});
