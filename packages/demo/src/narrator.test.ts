import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { Narrator, verify } from "./narrator.ts";

function createNarrator() {
  const lines: string[] = [];
  return { narrator: new Narrator(new AbortController().signal, (line) => lines.push(line)), lines };
}

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

it("counts each line's time from the start of its step, and the total from the start of the demo", async () => {
  const { narrator, lines } = createNarrator();
  vi.advanceTimersByTime(20_000);
  const result = await narrator.step("1. A step", async () => {
    vi.advanceTimersByTime(1500);
    narrator.say("the pod runs");
    return "host-a";
  });
  expect(lines).toEqual(["\n1. A step", "    1.5 s  the pod runs"]);
  expect([result, narrator.elapsed]).toEqual(["host-a", "21.5 s"]);
});

it("prints deferred lines after the others, with the times at which they were said", () => {
  const { narrator, lines } = createNarrator();
  const deferred = narrator.createDeferred();
  deferred.say("early");
  vi.advanceTimersByTime(2000);
  narrator.showCommand(["kubectl", "get", "nodes"]);
  deferred.resume();
  deferred.say("late");
  expect(lines).toEqual(["  $ kubectl get nodes", "    0.0 s  early", "    2.0 s  late"]);
});

it("names the step that failed, and what it expected", async () => {
  const { narrator } = createNarrator();
  await expect(narrator.step("2. A step", async () => verify(undefined, "one node"))).rejects.toThrow(
    "FAILED: 2. A step\nExpected one node.",
  );
});

it("stops waiting when the lab fails", async () => {
  const lab = new AbortController();
  const probe = async () => void lab.abort(new Error("node-syncer has stopped"));
  await expect(new Narrator(lab.signal).waitFor("a node", probe)).rejects.toThrow("node-syncer has stopped");
});
