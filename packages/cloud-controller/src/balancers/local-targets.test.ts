import { describe, expect, it } from "vitest";
import { LocalTargets, WARM_UP_MS } from "./local-targets.ts";

const READY = { ready: true, serving: true };
const STARTING = { ready: false, serving: false };
const TERMINATING = { ready: false, serving: true, terminating: true };
const DRAINED = { "node.kubernetes.io/exclude-from-external-load-balancers": "karpenter" };
const status = { conditions: [{ type: "Ready", status: "True" }] };
const NODES = ["a", "b", "leaving"].map((name) => ({
  metadata: { name, labels: name === "leaving" ? DRAINED : {} },
  status,
}));

function service() {
  const targets = new LocalTargets();
  return (now: number, pods: Record<string, object>) => {
    const endpoints = Object.entries(pods).map(([nodeName, conditions]) => ({ addresses: [], nodeName, conditions }));
    const { nodes, afterMs } = targets.choose(
      NODES,
      [{ metadata: { name: "s" }, addressType: "IPv4", endpoints }],
      now,
    );
    return [nodes.map(({ metadata }) => metadata.name).join(), afterMs];
  };
}

describe("under externalTrafficPolicy Local", () => {
  it.each([
    ["every node with a ready pod", { a: READY, b: READY }, "a,b"],
    ["no node whose pod is not ready", { a: READY, b: STARTING }, "a"],
    ["a node that stays before one that leaves", { a: READY, leaving: READY }, "a"],
    ["a ready pod before a terminating one", { a: TERMINATING, leaving: READY }, "leaving"],
    ["a terminating pod where there is no other", { a: STARTING, b: TERMINATING }, "b"],
    ["no node without a pod", {}, ""],
  ])("traffic goes at once to %s", (_, pods, expected) => {
    expect(service()(0, pods)[0]).toBe(expected);
  });

  it("the old node serves until the new one's kube-proxy has had its time", () => {
    const at = service();
    expect(at(0, { leaving: READY, a: STARTING })).toEqual(["leaving", undefined]);
    expect(at(100, { leaving: READY, a: READY })).toEqual(["leaving", WARM_UP_MS]);
    expect(at(600, { leaving: TERMINATING, a: READY })).toEqual(["leaving", WARM_UP_MS - 500]);
    expect(at(100 + WARM_UP_MS, { leaving: TERMINATING, a: READY })).toEqual(["a", undefined]);
  });

  it("the new node takes over early when the old one stops serving, and stays in use", () => {
    const at = service();
    at(0, { a: READY });
    at(100, { a: READY, b: READY });
    expect(at(200, { b: READY })).toEqual(["b", undefined]);
    expect(at(300, { a: READY, b: READY })).toEqual(["b", WARM_UP_MS]);
  });
});
