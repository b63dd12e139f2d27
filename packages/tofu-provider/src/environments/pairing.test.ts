import { expect, it } from "vitest";
import type { Order } from "../stacks/record.ts";
import { APPLY, buildStack, DESTROY } from "../test-fixtures.ts";
import { canDestroyOrphan } from "./pairing.ts";

it.each<[string, Order, Record<string, string> | undefined, boolean]>([
  ["was seen with its environment", APPLY, { "nodeyard.dev/seen-as": "uid" }, true],
  ["was restored since", APPLY, { "nodeyard.dev/seen-as": "earlier" }, false],
  ["was never seen with it", APPLY, undefined, false],
  ["is already being destroyed", DESTROY, undefined, true],
  ["the operator wants destroyed", APPLY, { "nodeyard.dev/destroy": "true" }, true],
  ["has another value in that annotation", APPLY, { "nodeyard.dev/destroy": "false" }, false],
])("whether a stack without an environment that %s is destroyed", (_, order, annotations, expected) => {
  expect(canDestroyOrphan(buildStack({ order, metadata: { name: "stack", uid: "uid", annotations } }))).toBe(expected);
});
