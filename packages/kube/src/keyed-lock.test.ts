import { expect, it } from "vitest";
import { KeyedLock } from "./keyed-lock.ts";

it("runs the tasks of one key in order, also after a failure, and holds up no other key", async () => {
  const [lock, order] = [new KeyedLock(), [] as string[]];
  let fail!: (error: Error) => void;
  const first = lock.hold("a", () => new Promise((_, reject) => (fail = reject)));
  const second = lock.hold("a", async () => order.push("a"));
  await lock.hold("b", async () => order.push("b"));
  expect(order).toEqual(["b"]);
  fail(new Error("broken"));
  await expect(first).rejects.toThrow("broken");
  await second;
  expect(order).toEqual(["b", "a"]);
});
