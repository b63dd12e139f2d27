import { describe, expect, it, vi } from "vitest";
import { ApiError } from "./errors.ts";
import { poll, repeat, retry, retryOnConflict } from "./loops.ts";

/** No test waits this long: each that uses it aborts first. */
const HOUR_MS = 3_600_000;
const conflict = new ApiError("PUT /x", 409, {});

function failWith(...errors: Error[]) {
  return vi.fn(async () => {
    const error = errors.shift();
    if (error) throw error;
    return "done";
  });
}

describe("retry", () => {
  const [first, second] = [new Error("first"), new Error("second")];

  it.each([0, 1, { initialMs: 1, maxMs: 2 }])("runs until a success with the back-off %j", async (backoff) => {
    const onRetry = vi.fn();
    expect(await retry(failWith(first, second), { backoff, onRetry })).toBe("done");
    expect(onRetry.mock.calls).toEqual([[first], [second]]);
  });

  it("counts failures from 1, and passes on the error that is not retried", async () => {
    const [onRetry, task] = [vi.fn(), failWith(first, second)];
    await expect(retry(task, { backoff: 0, onRetry, shouldRetry: (_, n) => n < 2 })).rejects.toBe(second);
    expect(onRetry.mock.calls).toEqual([[first]]);
  });

  it("lets the error choose the delay", async () => {
    const backoff = vi.fn(() => 0);
    await retry(failWith(first, second), { backoff });
    expect(backoff.mock.calls).toEqual([[first], [second]]);
  });

  it("does not start after an abort", async () => {
    const task = failWith();
    await expect(retry(task, { backoff: 0, signal: AbortSignal.abort("stop") })).rejects.toBe("stop");
    expect(task).not.toHaveBeenCalled();
  });

  it("ends a delay with the signal's reason", async () => {
    const stop = new AbortController();
    const onRetry = () => setImmediate(() => stop.abort("stop"));
    await expect(retry(failWith(first), { backoff: HOUR_MS, signal: stop.signal, onRetry })).rejects.toBe("stop");
  });
});

describe("retryOnConflict", () => {
  it.each([
    [2, "done"],
    [1, conflict],
    [undefined, "done"],
  ])("with a limit of %s retries ends two conflicts with %s", async (limit, outcome) => {
    expect(await retryOnConflict(failWith(conflict, conflict), limit).catch((error) => error)).toBe(outcome);
  });

  it("retries no other error", async () => {
    await expect(retryOnConflict(failWith(new ApiError("PUT /x", 403, {})))).rejects.toMatchObject({ code: 403 });
  });
});

describe("repeat", () => {
  it("runs at once, and computes the delay after each run", async () => {
    const [stop, calls] = [new AbortController(), [] as string[]];
    const getDelayMs = () => (calls.push("delay") < 4 ? 1 : HOUR_MS);
    await repeat(stop.signal, getDelayMs, () => calls.push("run") === 3 && stop.abort());
    expect(calls).toEqual(["run", "delay", "run", "delay"]);
  });

  it("ends with the task's error", async () => {
    await expect(repeat(new AbortController().signal, 1, failWith(new Error("broken")))).rejects.toThrow("broken");
  });

  it("ignores an error that follows the abort", async () => {
    const stop = new AbortController();
    const task = () => {
      stop.abort();
      throw new Error("aborted");
    };
    await expect(repeat(stop.signal, HOUR_MS, task)).resolves.toBeUndefined();
  });
});

describe("poll", () => {
  it("returns the first truthy result, and numbers the probes from 1", async () => {
    const [results, backoff] = [[undefined, "", "found", "later"], vi.fn(() => 1)];
    expect(await poll(() => results.shift(), { timeoutMs: HOUR_MS, backoff })).toBe("found");
    expect(backoff.mock.calls).toEqual([[1], [2]]);
  });

  it("returns the last result after the timeout", async () => {
    expect(await poll(() => 0, { timeoutMs: 2, backoff: { initialMs: 1, maxMs: 1 } })).toBe(0);
  });

  it("probes once with no time left", async () => {
    expect(await poll(() => "found", { timeoutMs: -1 })).toBe("found");
  });

  it("rejects with the probe's error, or the signal's reason", async () => {
    await expect(poll(failWith(conflict), { timeoutMs: HOUR_MS })).rejects.toBe(conflict);
    await expect(poll(() => true, { timeoutMs: HOUR_MS, signal: AbortSignal.abort("stop") })).rejects.toBe("stop");
  });
});
