import { expect, it } from "vitest";
import type { Observation } from "../back-end.ts";
import { buildClaim, type ClaimOptions } from "../test-fixtures.ts";
import { buildObservedStatus } from "./observe.ts";

function build(observation: Partial<Observation>, options?: ClaimOptions) {
  return buildObservedStatus(buildClaim(options), { state: "running", reason: "Why", message: "", ...observation });
}

it.each<[Partial<Observation>, string, number]>([
  [{ state: "starting" }, "Pending", 5000],
  [{ state: "running" }, "Available", 60_000],
  [{ state: "running", isUnsettled: true }, "Available", 5000],
  [{ state: "stopped" }, "Pending", 60_000],
  [{ state: "failed" }, "Failed", 60_000],
  [{ state: "absent" }, "Failed", 60_000],
])("a machine that is %j is %s, stays Provisioned, and is polled after %i ms", (observation, phase, afterMs) => {
  expect(build(observation)).toMatchObject({
    summary: { phase, conditions: expect.arrayContaining([{ type: "Provisioned", status: "True", reason: "Built" }]) },
    afterMs,
  });
});

it("sets Evacuating, and clears it when the machine may stay", () => {
  expect(build({ isEvacuating: true }).summary.conditions?.[1]).toEqual({
    type: "Evacuating",
    status: "True",
    reason: "Why",
  });
  expect(build({}, { conditions: { Evacuating: "True" } }).summary.conditions?.[1]?.status).toBe("False");
});

it.each([
  [undefined, "old"],
  ["new", "new"],
])("given the boot ID %s, saves %s", (bootId, expected) => {
  expect(build({ bootId }, { status: { bootId: "old" } }).details.bootId).toBe(expected);
});
