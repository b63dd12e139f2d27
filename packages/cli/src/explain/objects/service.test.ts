import type { EndpointSlice, Event, Pod, Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { diagnoseEndpoints, diagnosePending } from "./service.ts";

const buildService = (spec: object = {}) => ({ metadata: { name: "web" }, spec }) as Service;
const warn = (reason: string) =>
  ({ type: "Warning", reason, message: "No.", source: { component: "metallb" } }) as Event;
const ensured = { type: "Normal", reason: "EnsuredLoadBalancer" } as Event;

it.each<[string, Event[], object, string]>([
  ["another controller's warning", [warn("AllocationFailed")], {}, "AllocationFailed"],
  [
    "a harmless warning after the cause",
    [warn("UnsupportedSetting"), warn("LimitReached")],
    { owner: "o" },
    "LimitReached",
  ],
  ["a warning from before it was served", [ensured, warn("LimitReached")], { owner: "o" }, "Unknown"],
  ["a dead controller's warning", [warn("LimitReached")], { owner: "o", isLeading: false }, "ControllerNotResponding"],
  ["no controller", [], {}, "NoLoadBalancer"],
])("a pending Service with %s", (_, events, controller, reason) => {
  expect(diagnosePending(buildService(), events, controller).reason).toBe(reason);
});

const selector = { app: "web" };
const buildSlices = (ready?: boolean) =>
  [{ endpoints: [{ conditions: { ready } }], ports: [{ name: "" }] }] as EndpointSlice[];
const buildPod = (nodeName?: string, status = "False") =>
  ({ metadata: { name: "p" }, spec: { nodeName }, status: { conditions: [{ type: "Ready", status }] } }) as Pod;

it.each<[string, object, EndpointSlice[], Pod[], string | undefined]>([
  ["an external name", { type: "ExternalName" }, [], [], "Served"],
  ["no selector and no endpoint", {}, [], [], "NoEndpoints"],
  ["an endpoint that does not say whether it is ready", { ports: [{ port: 80 }] }, buildSlices(), [], "Served"],
  ["a pod that is not Ready", { selector }, buildSlices(false), [buildPod(), buildPod("n")], "NoReadyPod"],
  ["a Ready pod and no endpoint", { selector }, [], [buildPod("n", "True")], "NoEndpoints"],
  ["only pods without a node", { selector }, [], [buildPod()], undefined],
])("a Service with %s", (_, spec, slices, ...[pods, reason]) => {
  expect(diagnoseEndpoints(buildService(spec), slices, pods)?.reason).toBe(reason);
});
