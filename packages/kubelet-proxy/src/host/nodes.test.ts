import { parseSelector } from "@nodeyard/types";
import { expect, it } from "vitest";
import { canReachKubelet, canSeeMachineSize, trimHostNode } from "./nodes.ts";

const POOL = { mode: "selector", nodeSelector: parseSelector("pool=a") } as const;

it("keeps the labels that the selector reads, and a node's readiness and kubelet endpoint", () => {
  const metadata = { name: "n1", uid: "u1", resourceVersion: "7", labels: { pool: "a" } };
  const status = {
    addresses: [{ type: "InternalIP", address: "192.0.2.7" }],
    daemonEndpoints: { kubeletEndpoint: { Port: 10_251 } },
    conditions: [{ type: "Ready", status: "True" }],
  };
  expect(
    trimHostNode(
      { metadata: { ...metadata, labels: { pool: "a", zone: "x" }, annotations: { a: "1" } }, status },
      POOL,
    ),
  ).toEqual({
    metadata,
    address: "192.0.2.7",
    port: 10_251,
    isReady: true,
  });
});

it.each([
  [["Hostname", "ExternalIP", "InternalIP"], "InternalIP"],
  [["Hostname", "ExternalIP"], "ExternalIP"],
  [["InternalDNS", "Hostname"], "Hostname"],
  [[], undefined],
])("of the addresses %j dials %s, on the default port if none is set", (types, address) => {
  const status = {
    addresses: types.map((type) => ({ type, address: type })),
    daemonEndpoints: { kubeletEndpoint: { Port: 0 } },
  };
  expect(trimHostNode({ metadata: { name: "n1" }, status }, POOL)).toMatchObject({
    address,
    port: 10_250,
    isReady: false,
  });
});

it.each([
  ["fake", "a", false, false],
  ["used", "a", false, true],
  ["all", "b", true, true],
  ["selector", "a", true, true],
  ["selector", "b", false, false],
  ["selector-and-used", "a", true, true],
  ["selector-and-used", "b", false, true],
] as const)(
  "in mode %s, a node of pool %s: reachable without pods %s, size visible %s",
  (...[mode, pool, isReachable, hasSize]) => {
    const node = { metadata: { name: "n1", labels: { pool } } };
    const settings = { mode, nodeSelector: parseSelector("pool=a") };
    expect(canReachKubelet(node, false, settings)).toBe(isReachable);
    expect(canReachKubelet(node, true, settings)).toBe(true);
    expect(canSeeMachineSize(node, settings)).toBe(hasSize);
  },
);
