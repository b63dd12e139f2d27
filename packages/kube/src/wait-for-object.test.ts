import type { ConfigMap } from "@nodeyard/types";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { waitForObject } from "./wait-for-object.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function startWaiting(data?: Record<string, string>) {
  const handlers = new Set<() => void>();
  const object: ConfigMap = { metadata: { name: "a" }, data };
  const informer = {
    get: () => object,
    onKey(_: string, handler: () => void) {
      handlers.add(handler);
      return () => void handlers.delete(handler);
    },
  };
  const result = waitForObject<ConfigMap, string>(informer, "a", (map) => map?.data?.value, 1000);
  const update = (next: Record<string, string>) => {
    object.data = next;
    for (const handler of handlers) handler();
  };
  return { result, object, update, countPending: () => handlers.size + vi.getTimerCount() };
}

it("returns a cached result without subscribing, even an empty one", async () => {
  const { result, countPending } = startWaiting({ value: "" });
  expect([countPending(), await result]).toEqual([0, ""]);
});

it("waits through changes that give no result, and then unsubscribes", async () => {
  const { result, update, countPending } = startWaiting();
  update({ other: "x" });
  update({ value: "first" });
  update({ value: "second" });
  expect([await result, countPending()]).toEqual(["first", 0]);
});

it.each([undefined, "late"])("looks once more at the timeout, and gives %s", async (value) => {
  const { result, object, countPending } = startWaiting();
  if (value) object.data = { value };
  vi.advanceTimersByTime(1000);
  expect([await result, countPending()]).toEqual([value, 0]);
});
