import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Queue } from "./queue.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** How long the clock must run before a key is waiting. */
function timeToNextKey(queue: Queue): number {
  const started = Date.now();
  vi.advanceTimersToNextTimer();
  expect(queue.depth).toBe(1);
  return Date.now() - started;
}

describe("the queue", () => {
  it("holds a key once, in the order of first arrival", async () => {
    const queue = new Queue();
    for (const key of ["a", "b", "a", "a"]) queue.add(key);
    expect([await queue.take(), await queue.take(), queue.depth]).toEqual(["a", "b", 0]);
  });

  it("keeps a key from a second worker, and brings it back once if it changed meanwhile", async () => {
    const queue = new Queue();
    queue.add("a");
    await queue.take();
    queue.add("a");
    queue.add("a");
    expect(queue.depth).toBe(0);
    queue.succeeded("a");
    expect(await queue.take()).toBe("a");
    queue.succeeded("a");
    expect(queue.depth).toBe(0);
  });

  it("doubles the delay with each failure up to a maximum, and starts afresh after a success", async () => {
    const queue = new Queue({ initialMs: 1000, maxMs: 4000 });
    const failOnce = async () => {
      await queue.take();
      queue.failed("a");
      return Math.ceil(timeToNextKey(queue) / 1000);
    };
    queue.add("a");
    expect([await failOnce(), await failOnce(), await failOnce(), await failOnce()]).toEqual([1, 2, 4, 4]);
    await queue.take();
    queue.succeeded("a");
    queue.add("a");
    expect(await failOnce()).toBe(1);
  });

  it("keeps the earliest of a key's delays", () => {
    const queue = new Queue();
    for (const delay of [500, 100, 900]) queue.addAfter("a", delay);
    expect(timeToNextKey(queue)).toBe(100);
    expect(vi.getTimerCount()).toBe(0);
  });

  it("releases its workers and its timers when it closes", async () => {
    const queue = new Queue();
    const waiting = queue.take();
    queue.addAfter("a", 100);
    queue.close();
    expect([await waiting, vi.getTimerCount()]).toEqual([undefined, 0]);
  });
});

describe("a queue with groups", () => {
  const fill = (keys: string, workersPerGroup: number) => {
    const queue = new Queue(undefined, { getGroup: (key) => key[0]!, workersPerGroup });
    for (const key of keys.split(" ")) queue.add(key);
    return queue;
  };

  it("serves them in turns, and each in its own order", async () => {
    const queue = fill("a1 a2 a3 b1 b2 c1", 9);
    const taken = await Promise.all(Array.from({ length: 6 }, () => queue.take()));
    expect(taken.join(" ")).toBe("a1 b1 c1 a2 b2 a3");
  });

  it("keeps a worker for another group while one has its share", async () => {
    const queue = fill("a1 a2 a3", 2);
    const taken = [queue.take(), queue.take(), queue.take(), queue.take()];
    queue.add("b1");
    expect(queue.depth).toBe(1);
    queue.failed("a1");
    expect(await Promise.all(taken)).toEqual(["a1", "a2", "b1", "a3"]);
  });
});
