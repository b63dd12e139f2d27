import { expect, it } from "vitest";
import { buildSettings, createRecordingClient, silentLog } from "../test-fixtures.ts";
import { BackoffStore, digestMachineSettings } from "./backoff-store.ts";
import { OfferingBackoffs } from "./backoff.ts";

const config = digestMachineSettings(buildSettings());
const stored = JSON.stringify({ "vms/small/a": { failures: 1, reason: "JoinTimeout", failedAt: 0, until: 30_000 } });

it.each([
  ["keeps them under the same config", {}, stored, "JoinTimeout"],
  ["keeps them after a change to a limit", { limits: { nodes: 1 } }, stored, "JoinTimeout"],
  ["drops them after a change to a timeout", { joinTimeout: "1h" }, stored, undefined],
  ["drops them after a change to a property", { properties: { image: "fixed" } }, stored, undefined],
  ["ignores text that is not JSON", {}, "{", undefined],
  ["ignores an entry that lacks a field", {}, '{"vms/small/a":{"reason":"X","until":30000}}', undefined],
])("loading the stored back-offs %s", async (_, pool, text, expected) => {
  const backoffs = new OfferingBackoffs(() => 0);
  const host = createRecordingClient([], { ConfigMap: { data: { config, backoffs: text } } });
  await new BackoffStore(host, buildSettings(pool), backoffs, silentLog).load();
  expect(backoffs.getReason({ provider: "vms", type: "small", zone: "a" })).toBe(expected);
});
