import { describe, expect, it } from "vitest";
import type { NodeFacts } from "./decision.ts";
import { Planner } from "./planner.ts";

const IDLE: NodeFacts = {
  hostNode: "present",
  matchesSelector: false,
  hasHostPods: false,
  hasTenantPods: false,
  owner: "nodeyard",
  wasOnHost: true,
};

function planFor(mode: "fake" | "used" | "selector", steps: [now: number, Partial<NodeFacts>][]): string[] {
  const planner = new Planner({ mode, gracePeriodMs: 10 });
  return steps
    .map(([now, facts]) => planner.plan("n1", { ...IDLE, ...facts }, now))
    .map(({ action, againInMs }) => `${action} ${againInMs}`);
}
const USED = { hasHostPods: true, hasTenantPods: true };

describe("in the grace period", () => {
  it("a node follows the host's, and a new pod starts the period again", () => {
    const steps = planFor("used", [
      [0, USED],
      [1, {}],
      [5, USED],
      [6, {}],
      [15, {}],
      [16, {}],
    ]);
    expect(steps).toEqual(["real 0", "real 10", "real 0", "real 10", "real 1", "withdraw 0"]);
  });

  it("a pod that is only in the tenant does not keep a node's details coming", () => {
    const pinned = { hasTenantPods: true };
    expect(
      planFor("used", [
        [0, USED],
        [1, pinned],
        [11, pinned],
      ]),
    ).toEqual(["real 0", "real 10", "lost 0"]);
  });

  it("a node that no pod could bring back goes at once", () => {
    expect(
      planFor("used", [
        [0, USED],
        [1, { hostNode: "absent" }],
      ]),
    ).toEqual(["real 0", "withdraw 0"]);
    expect(
      planFor("selector", [
        [0, USED],
        [1, {}],
      ]),
    ).toEqual(["outside 0", "withdraw 0"]);
  });

  it.each(["fake", "used"] as const)(
    "in mode %s, a Node that may be forged waits alike, whatever the host has",
    (mode) => {
      for (const hostNode of ["present", "absent"] as const)
        expect(
          planFor(mode, [
            [100, { hostNode }],
            [110, { hostNode }],
          ]),
        ).toEqual(["wait 10", "withdraw 0"]);
    },
  );
});
