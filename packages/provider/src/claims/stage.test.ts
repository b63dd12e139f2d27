import type { MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { needsStageWrite } from "./stage.ts";

const built = { phase: "Available", conditions: [{ type: "Provisioned", status: "True" }] };

it.each([
  ["waits for admission", undefined, false],
  ["is being built", { phase: "Pending", conditions: [{ type: "Admitted", status: "True" }] }, false],
  ["was built by an earlier release", built, true],
  ["failed under an earlier release", { phase: "Failed" }, true],
  ["has its stage", { ...built, stage: "Booting", stageSince: "2026-01-01T00:00:00Z" }, false],
])("whether a stage is written for a claim that %s", (_, status, expected) => {
  expect(needsStageWrite({ metadata: { name: "m" }, status } as MachineClaim, Date.now())).toBe(expected);
});
