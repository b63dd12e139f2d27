import { expect, it } from "vitest";
import { explainUnschedulableHost } from "./host-state.ts";
import { ALL_HOSTS, type Host } from "./hosts.ts";

const ready = (status: string) => ({ conditions: [{ type: "Ready", status }] });

it.each<[string, object, RegExp]>([
  ["is well", {}, /^undefined$/],
  [
    "is in maintenance",
    { metadata: { annotations: { "harvesterhci.io/maintain-status": "running" } }, spec: { unschedulable: true } },
    /maintenance mode/,
  ],
  ["is cordoned", { spec: { unschedulable: true } }, /cordoned/],
  ["has gone silent", { status: ready("Unknown") }, /not Ready/],
])("a host that %s is judged by its most telling state", (_, node, refusal) => {
  const host = ALL_HOSTS.trim!({ metadata: { name: "a" }, status: ready("True"), ...node } as unknown as Host);
  expect(String(explainUnschedulableHost(host, {}))).toMatch(refusal);
});
