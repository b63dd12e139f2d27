import { expect, it } from "vitest";
import { createRecordingClient, fakeClaim } from "../test-fixtures.ts";
import { computeDrainTimeout } from "./claim-deletion.ts";
import { annotateClaim, getFailureReason, parseClaimName } from "./claim.ts";

it.each([
  ["nodeyard://team/m", "m"],
  ["nodeyard://other/m", undefined],
  ["nodeyard://team/../other/m", undefined],
  ["aws://team/m", undefined],
  [undefined, undefined],
])("finds in the provider ID %s the claim %s", (providerId, name) => {
  expect(parseClaimName(providerId, { claimNamespace: "team" })).toBe(name);
});

it.each([
  [
    { reason: "Other", conditions: [{ type: "Admitted", status: "False", reason: "OutOfStock" } as const] },
    "OutOfStock",
  ],
  [{ reason: "DiskLost" }, "DiskLost"],
  [{ reason: "disk of rack-7" }, "Failed"],
  [undefined, "Failed"],
])("gives a claim with %j the failure reason %s", (status, reason) => {
  expect(getFailureReason(fakeClaim({ status }))).toBe(reason);
});

it("writes only the annotations that differ", async () => {
  const calls: string[] = [];
  const [host, claim] = [createRecordingClient(calls), fakeClaim({ annotations: { drainTimeout: "5s" } })];
  await annotateClaim(host, claim, { drainTimeout: "5s", budgets: undefined });
  await annotateClaim(host, claim, { drainTimeout: "5s", skipDrain: "true" });
  expect(calls).toEqual(["patch MachineClaim nodeyard.dev/skip-drain"]);
});

it.each([
  [600_000, undefined, "600s"],
  [600_000, "Never", "600s"],
  [600_000, "30s", "600s"],
  [600_000, "1h", "3660s"],
  [1, "Never", "1s"],
])("gives a drain of %d ms with the grace period %s the timeout %s", (timeoutMs, terminationGracePeriod, expected) => {
  expect(computeDrainTimeout(timeoutMs, { terminationGracePeriod })).toBe(expected);
});
