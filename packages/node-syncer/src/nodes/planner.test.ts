import { describe, expect, it } from "vitest";
import type { NodeState } from "./decision.ts";
import { Planner } from "./planner.ts";

const IDLE: NodeState = {
  hostNode: "present",
  matchesSelector: false,
  hasHostPods: false,
  hasTenantPods: false,
  owner: "nodeyard",
  wasOnHost: true,
};

function runSteps(mode: "fake" | "used" | "selector", steps: [now: number, Partial<NodeState>][]): string[] {
  const planner = new Planner({ mode, gracePeriodMs: 10 });
  return steps
    .map(([now, state]) => planner.plan("n1", { ...IDLE, ...state }, now))
    .map(({ action, requeueAfterMs }) => `${action} ${requeueAfterMs}`);
}
const USED = { hasHostPods: true, hasTenantPods: true };

describe("in the grace period", () => {
  it("a node follows the host's, and a new pod starts the period again", () => {
    const steps = runSteps("used", [
      [0, USED],
      [1, {}],
      [5, USED],
      [6, {}],
      [15, {}],
      [16, {}],
    ]);
    expect(steps).toEqual(["real 0", "real 10", "real 0", "real 10", "real 1", "delete 0"]);
  });

  it("a pod that is only in the tenant does not extend it", () => {
    const pinned = { hasTenantPods: true };
    expect(
      runSteps("used", [
        [0, USED],
        [1, pinned],
        [11, pinned],
      ]),
    ).toEqual(["real 0", "real 10", "lost 0"]);
  });

  it("a node that no pod could bring back is deleted at once", () => {
    expect(
      runSteps("used", [
        [0, USED],
        [1, { hostNode: "absent" }],
      ]),
    ).toEqual(["real 0", "delete 0"]);
    expect(
      runSteps("selector", [
        [0, USED],
        [1, {}],
      ]),
    ).toEqual(["cordoned-fake 0", "delete 0"]);
  });

  it.each(["fake", "used"] as const)(
    "in mode %s, a Node that may be forged waits equally long whether or not the host has it",
    (mode) => {
      for (const hostNode of ["present", "absent"] as const)
        expect(
          runSteps(mode, [
            [100, { hostNode }],
            [110, { hostNode }],
          ]),
        ).toEqual(["wait 10", "delete 0"]);
    },
  );
});
