import { expect, it } from "vitest";
import { DAY_MS } from "../pki/certificates.ts";
import { createKeys } from "../pki/keys.ts";
import { addNode, describeAuthorityExpiry, type NodeSummary, TunnelHealth } from "./health.ts";

const NOW = Date.parse("2027-01-01T12:00:00Z");
const buildNode = (kubeletVersion: string, status: string, time: string) => ({
  metadata: { name: "a" },
  status: {
    nodeInfo: { kubeletVersion },
    conditions: [{ type: "Ready", status, lastTransitionTime: `2027-01-01T${time}Z` }],
  },
});

it.each([
  [[buildNode("v1.34.3", "True", "11:59:00")], { oldestKubelet: "v1.34.3", expectsAgent: false }],
  [[buildNode("v1.34.3", "False", "11:00:00")], { oldestKubelet: "v1.34.3", expectsAgent: false }],
  [
    [buildNode("v1.33.10", "True", "11:00:00"), buildNode("v1.33.9+vendor", "False", "11:00:00")],
    { oldestKubelet: "v1.33.9", expectsAgent: true },
  ],
  [
    [
      {
        ...buildNode("v1.34.3", "True", "11:00:00"),
        metadata: { name: "a", deletionTimestamp: "2027-01-01T11:59:00Z" },
      },
    ],
    { oldestKubelet: "v1.34.3", expectsAgent: false },
  ],
  [[buildNode("run this", "True", "never")], { expectsAgent: false }],
])("summarizes nodes (%#)", (nodes, expected) => {
  const summary = nodes.reduce<NodeSummary>((sum, node) => addNode(sum, node as never, NOW), { expectsAgent: false });
  expect(summary).toEqual(expected);
});

it("reports the tunnel only once its agent has been missing for a while", () => {
  const tunnel = new TunnelHealth();
  const checks = [
    [0, true],
    [3, true],
    [30, false],
    [60, true],
    [90, true],
    [120, false],
  ] as const;
  const down = checks.filter(([seconds, isMissing]) => tunnel.observe(isMissing, seconds * 1000));
  expect(down).toEqual([[90, true]]);
});

it("reports a CA in its last year", async () => {
  const keys = await createKeys();
  expect(describeAuthorityExpiry(keys, Date.now() + 3280 * DAY_MS)).toBeUndefined();
  expect(describeAuthorityExpiry(keys, Date.now() + 3290 * DAY_MS)).toMatch(/^A CA expires on \d{4}-/);
});
