import { expect, it } from "vitest";
import type { Context } from "../context.ts";
import type { Stack } from "../stacks/record.ts";
import { APPLY, buildResult, buildStack, DESTROY, toSecret } from "../test-fixtures.ts";
import { type Launch, launchRunners } from "./controller.ts";
import type { Launcher } from "./launcher.ts";

const STACKS: Record<string, Partial<Stack>> = {
  done: { order: APPLY, applied: buildResult(1) },
  waiting: {},
  older: { order: APPLY },
  newer: { order: APPLY },
  destroy: { order: DESTROY },
};

async function launch(max: number, active: string[] = [], launches = new Map<string, Launch>()) {
  const secrets = Object.entries(STACKS).map(([name, fields], index) =>
    toSecret(
      buildStack({
        ...fields,
        metadata: { name, uid: name, creationTimestamp: `2026-01-0${index + 1}T00:00:00Z` },
      } as Partial<Stack>),
    ),
  );
  const launched: string[] = [];
  const launcher: Partial<Launcher> = {
    listActive: () => new Set(active),
    launch: async ({ metadata }) => void launched.push(metadata.name),
  };
  const context = { records: { list: () => secrets.toReversed() }, launcher, config: { runs: { max } } };
  return { launched, result: await launchRunners(context as Context, launches) };
}

it.each([
  [8, [], ["destroy", "older", "newer"]],
  [2, [], ["destroy", "older"]],
  [2, ["destroy"], ["older"]],
  [2, ["one", "another"], []],
])("with runs.max %i and runners for %j, launches %j", async (max, active, launched) => {
  expect(await launch(max, active)).toEqual({ launched, result: undefined });
});

it("skips an order in back-off without using its slot, and forgets finished orders", async () => {
  const backOff = { count: 1, notBefore: performance.now() + 3_600_000 };
  const launches = new Map([
    ["destroy/2", backOff],
    ["done/1", backOff],
    ["older/1", { count: 3, notBefore: 0 }],
  ]);
  expect(await launch(1, [], launches)).toEqual({ launched: ["older"], result: { afterMs: expect.any(Number) } });
  expect([...launches].map(([id, { count }]) => [id, count])).toEqual([
    ["destroy/2", 1],
    ["older/1", 4],
  ]);
});
