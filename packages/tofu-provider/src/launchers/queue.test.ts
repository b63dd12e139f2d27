import { expect, it } from "vitest";
import type { Stack } from "../stacks/record.ts";
import { APPLY, buildResult, buildStack, ENDED_AT, toSecret } from "../test-fixtures.ts";
import { listWork, selectWork } from "./queue.ts";

const CHECKING = { order: APPLY, applied: buildResult(1), check: { run: 1, at: ENDED_AT, notReadySince: ENDED_AT } };

/** A name's first letter is its namespace. Those of `x` and `y` are applies, and the others checks. */
function select(waiting: string, running: string, runs: { max: number; maxChecks: number }): string {
  const records = (`${waiting} ${running}`.match(/\w+/g) ?? []).map((name) => {
    const subject: Stack["subject"] = { stage: "node", owner: `${name[0]}/${name}`, revision: "first" };
    const fields = /^[xy]/.test(name) ? { order: APPLY } : CHECKING;
    return toSecret(buildStack({ metadata: { name, uid: name }, subject, ...fields }));
  });
  const [work, active] = [listWork(records, Date.parse(ENDED_AT)), new Set(running.match(/\w+/g))];
  const due = work.filter(({ record, isPending }) => isPending && !active.has(record.metadata.name));
  return selectWork(due, { work, active, runs })
    .map(({ record }) => record.metadata.name)
    .join(" ");
}

it.for<[string, string, string, number, string]>([
  ["applies do not hold up a check", "x2 a1", "x1", 4, "a1"],
  ["checks do not hold up an apply", "x1 c1", "a1 a2 b1 b2", 4, "x1"],
  ["one namespace gets half of the checks", "a1 a2 a3", "", 4, "a1 a2"],
  ["a namespace's running checks count", "a2 a3", "a1", 4, "a2"],
  ["the last slot goes to the namespace with the fewest", "a2 c1", "a1 b1 b2", 4, "c1"],
  ["a single slot is used", "a1 a2", "", 1, "a1"],
])("%s", ([, waiting, running, maxChecks, expected]) => {
  expect(select(waiting, running, { max: 1, maxChecks })).toBe(expected);
});

it.for<[string, string, string, string]>([
  ["one namespace may use every slot", "x1 x2 x3 x4", "", "x1 x2 x3"],
  ["the slot that a burst frees goes to another namespace", "x3 x4 y1", "x1 x2", "y1"],
  ["namespaces take turns", "x1 x2 x3 y1 y2", "", "x1 y1 x2"],
])("of applies, %s", ([, waiting, running, expected]) => {
  expect(select(waiting, running, { max: 3, maxChecks: 1 })).toBe(expected);
});
