import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { Narrator, verify } from "./narrator.ts";

class RecordingNarrator extends Narrator {
  readonly lines: string[] = [];

  override print(line: string) {
    this.lines.push(line);
  }
}

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

it("counts each line's time from the start of its step, and the total from the start of the demo", async () => {
  const narrator = new RecordingNarrator(new AbortController().signal);
  vi.advanceTimersByTime(20_000);
  const result = await narrator.step("1. A step", async () => {
    vi.advanceTimersByTime(1500);
    narrator.say("the pod runs");
    return "host-a";
  });
  expect(narrator.lines).toEqual(["\n1. A step", "    1.5 s  the pod runs"]);
  expect([result, narrator.elapsed]).toEqual(["host-a", "21.5 s"]);
});

it("names the step that failed, and what it expected", async () => {
  const narrator = new RecordingNarrator(new AbortController().signal);
  await expect(narrator.step("2. A step", async () => verify(undefined, "one node"))).rejects.toThrow(
    "FAILED: 2. A step\nExpected one node.",
  );
});

it("stops waiting when the lab fails", async () => {
  const lab = new AbortController();
  const probe = async () => void lab.abort(new Error("node-syncer has stopped"));
  await expect(new Narrator(lab.signal).waitFor("a node", probe)).rejects.toThrow("node-syncer has stopped");
});
