import { expect, it, vi } from "vitest";
import { formatPlan } from "./format.ts";
import { buildValues, FakeHost } from "./test-fixtures.ts";

it("shows the pools, then each machine that changes, the reasons and the total", () => {
  vi.stubEnv("FORCE_COLOR", "0");
  const host = new FakeHost().install(buildValues({ base: { quantity: 1 }, web: {} }), {
    base: ["small"],
    web: ["small"],
  });
  const web = { nodeTypeSelector: [{ property: "vcluster.com/node-type", value: "large" }] };
  const text = formatPlan(host.plan({ values: buildValues({ base: { quantity: 3 }, web }) }));
  vi.unstubAllEnvs();
  expect(text).toBe(`Tenant team, in the namespace team

POOL   MACHINES   ADD   REPLACE   REMOVE   UNCERTAIN   COST/H
base   1 -> 3     2     0         0        0           0.1 -> 0.3
web    1          0     1         0        0           0.1 -> 0.4

ACTION    POOL   MACHINE   TYPE             COST/H       REASON
add       base   2 new     small            0 -> 0.2     BelowQuantity
replace   web    web-1     small -> large   0.1 -> 0.4   TypeNotInPool

base: BelowQuantity: The pool's quantity is 3.
web: TypeNotInPool: Its type is removed, or the pool's provider or selector rules it out.

Machines: 2 to add, 1 to replace, 0 to remove. Cost for an hour: 0.2 -> 0.7.`);
});

it("prints no escape sequence from a claim", () => {
  const host = new FakeHost().install(buildValues({ web: {} }), { web: ["small"] });
  host.claims[0]!.spec.pool = "\u001b]0;title";
  expect(formatPlan(host.plan({ values: buildValues({}) }))).not.toContain("\u001b]");
});
