import { expect, it } from "vitest";
import { estimateMinutes, runSetupTasks } from "./setup-tasks.ts";

it("runs setup tasks concurrently, says how long a first run takes, and gives a shared cause once", async () => {
  const lines: string[] = [];
  let started = 0;
  const task = (title: string) => ({
    title,
    cpuSeconds: 300,
    async run() {
      started++;
      await Promise.resolve();
      if (started < 2) throw new Error("It ran alone.");
      throw new Error("Go cannot be found.");
    },
  });
  await expect(runSetupTasks([task("a"), task("b")], (line) => lines.push(line))).rejects.toThrow(
    /^Go cannot be found.$/,
  );
  expect(lines).toEqual(["Preparing a, b.", expect.stringMatching(/^This first run takes about \d+ min/)]);
});

it.each([
  [[15], 2, 0],
  [[15, 15], 2, 1],
  [[260, 80], 2, 3],
  [[260, 80], 64, 2],
])("estimates %j CPU seconds on %i cores as %i minutes", (seconds, cores, minutes) => {
  const tasks = seconds.map((cpuSeconds) => ({ title: "task", cpuSeconds, run: async () => {} }));
  expect(estimateMinutes(tasks, cores)).toBe(minutes);
});
