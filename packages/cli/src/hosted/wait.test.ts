import { ApiError } from "@nodeyard/kube";
import { expect, it } from "vitest";
import { type Progress, waitWithProgress } from "./wait.ts";

function wait(steps: (Progress<number> | Error)[], timeoutMs = 60_000) {
  const shown: string[] = [];
  const check = () => {
    const step = steps.shift()!;
    return step instanceof Error ? Promise.reject(step) : Promise.resolve(step);
  };
  return {
    shown,
    result: waitWithProgress("it", check, { timeoutMs, advice: "Fix it.", show: (line) => shown.push(line) }),
  };
}

it("shows each reason once, without control characters, and outlasts an outage", async () => {
  const { shown, result } = wait([{ waitingFor: ["down", "a\n\u001b[2J"] }, new Error("down"), { done: 0 }]);
  expect([await result, shown]).toEqual([0, ["Waiting for it.", "  down", "  a ?[2J"]]);
});

it("gives the last reasons at the timeout", async () => {
  await expect(wait([{ waitingFor: ["slow"] }], -1).result).rejects.toThrow(
    "Timed out waiting for it:\n  slow\nFix it.",
  );
});

it("does not wait for a permission", async () => {
  await expect(wait([new ApiError("GET /", 403, { message: "forbidden" })]).result).rejects.toThrow("forbidden");
});
