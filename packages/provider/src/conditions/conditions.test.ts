import type { Condition } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { buildCountingEntry, buildEntry } from "../claims/reservation.ts";
import { buildClaim, buildLedger, buildMachine, buildProvider, STAMP } from "../test-fixtures.ts";
import { buildClaimedCondition, buildWritableCondition, listUnclaimed, mergeCondition } from "./conditions.ts";

it("lists the provider's machines that have no claim, and that garbage collection leaves", () => {
  const entry = buildEntry(buildMachine(), "ssh");
  const ledger = buildLedger({
    orphan: entry,
    claimed: entry,
    stamped: buildEntry(buildMachine(), "ssh", STAMP),
    foreign: buildEntry(buildMachine("foreign", { providerRef: "other" }), "ssh"),
    counting: buildCountingEntry(buildClaim()),
  });
  const machines = listUnclaimed(ledger, "cloud", (id) => id === "claimed");
  expect(machines.map(({ claim }) => claim.metadata.uid)).toEqual(["orphan"]);
});

describe("MachinesClaimed", () => {
  it("is true without unclaimed machines", () => {
    expect(buildClaimedCondition("cloud", [])).toEqual({
      type: "MachinesClaimed",
      status: "True",
      reason: "AllClaimed",
    });
  });

  it("names the machines in a stable order, and the command that destroys them", () => {
    const { status, message } = buildClaimedCondition("cloud", [buildMachine("b"), buildMachine("a")]);
    expect(status).toBe("False");
    expect(message).toMatch(/nodeprovider cloud nodeyard.dev\/destroy=ID,ID.* team\/m \(a\), team\/m \(b\)\.$/);
  });

  it.each([
    [50, /\(149\)\.$/],
    [52, /\(149\) and 2 more\.$/],
  ])("names at most 50 of %i", (length, end) => {
    const machines = Array.from({ length }, (_, index) => buildMachine(String(100 + index)));
    expect(buildClaimedCondition("cloud", machines).message).toMatch(end);
  });
});

it.each([
  [undefined, { status: "True", reason: "Writable" }],
  [
    { reason: "LedgerFull", message: "Full." },
    { status: "False", reason: "LedgerFull", message: "Full." },
  ],
])("with the problem %j, LedgerWritable is %j", (problem, expected) => {
  expect(buildWritableCondition(problem)).toEqual({ type: "LedgerWritable", ...expected });
});

describe("merging a condition", () => {
  const [BEFORE, NOW] = ["2026-01-01T00:00:00Z", "2026-02-02T00:00:00Z"];
  const ready: Condition = { type: "Ready", status: "True" };
  const failing: Condition = { type: "X", status: "False", message: "a", lastTransitionTime: BEFORE };
  const merge = (previous: Condition[], next: Omit<Condition, "type">) =>
    mergeCondition(
      buildProvider({ status: { conditions: [...previous, ready] } }),
      { type: "X", ...next },
      new Date(NOW),
    );

  it("writes nothing for a provider that has always been healthy, or for the same problem", () => {
    expect([merge([], { status: "True" }), merge([failing], { status: "False", message: "a" })]).toEqual([
      undefined,
      undefined,
    ]);
  });

  it.each<[string, Condition[], Omit<Condition, "type">, string]>([
    ["a first problem", [], { status: "False", message: "a" }, NOW],
    ["a new message", [failing], { status: "False", message: "b" }, BEFORE],
    ["a recovery", [failing], { status: "True" }, NOW],
  ])("records %s, and keeps the other conditions", (_, previous, next, lastTransitionTime) => {
    expect(merge(previous, next)).toEqual([ready, { type: "X", message: "", ...next, lastTransitionTime }]);
  });
});
