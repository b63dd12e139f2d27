import { getEventListeners } from "node:events";
import { expect, it } from "vitest";
import { computeBackoffMs, forwardAbort, runTogether, whenAborted } from "./timing.ts";

it("stops all loops when one fails, and reports that failure once they have ended", async () => {
  const { signal } = new AbortController();
  const ended: string[] = [];
  const running = runTogether(signal, [
    async (stop) => {
      await whenAborted(stop);
      ended.push("follower");
      throw new Error("told to stop");
    },
    () => Promise.reject(new Error("the cause")),
  ]);
  await expect(running).rejects.toThrow("the cause");
  expect(ended).toEqual(["follower"]);
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

it.each([
  [1, 80, 100],
  [3, 320, 400],
  [5000, 800, 1000],
])("backs off after %i failures for %i to %i ms", (failures, least, most) => {
  const delays = Array.from({ length: 100 }, () => computeBackoffMs({ initialMs: 100, maxMs: 1000 }, failures));
  expect(delays.filter((delay) => !(delay >= least && delay <= most))).toEqual([]);
});

it("forwards an earlier abort with its reason, and none after the release", () => {
  const [early, late, source] = [new AbortController(), new AbortController(), new AbortController()];
  forwardAbort(early, undefined, AbortSignal.abort("before"));
  forwardAbort(late, source.signal)();
  source.abort();
  expect([early.signal.reason, late.signal.aborted]).toEqual(["before", false]);
});
