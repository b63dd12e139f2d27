import { expect, it } from "vitest";
import { buildNodeRules, readVClusterValues } from "./config.ts";

const controlPlane = { advanced: { virtualScheduler: { enabled: true } } };
const syncNodes = (selector = {}) => ({ fromHost: { nodes: { enabled: true, selector } } });

it.each([
  [{}, { nodes: "fake", hasCoreDns: true, byHostname: true, byIP: true }],
  [{ sync: { "fake-nodes": { enabled: false } } }, { nodes: "none" }],
  [{ sync: syncNodes({ labels: {} }) }, { nodes: "real", syncsAllNodes: false, labels: undefined }],
  [{ sync: syncNodes({ all: true }) }, { syncsAllNodes: true }],
  [
    { controlPlane, sync: syncNodes() },
    { hasScheduler: true, syncsAllNodes: true },
  ],
  [
    { controlPlane, sync: syncNodes({ labels: { a: "b" } }) },
    { syncsAllNodes: false, labels: { a: "b" } },
  ],
])("reads %j", (values, config) => expect(readVClusterValues(values)).toMatchObject(config));

it("refuses a scheduler without real nodes", () => {
  expect(() => readVClusterValues({ controlPlane })).toThrow("requires sync.fromHost.nodes.enabled");
});

it.each([
  [{}, false],
  [{ sync: syncNodes() }, true],
  [{ sync: syncNodes(), networking: { advanced: { proxyKubelets: { byHostname: false, byIP: false } } } }, false],
])("with %j grants nodes/proxy: %s", (values, isGranted) => {
  expect(buildNodeRules(readVClusterValues(values)).some(({ resources }) => resources?.includes("nodes/proxy"))).toBe(
    isGranted,
  );
});
