import { availableParallelism } from "node:os";
import { getErrorMessage } from "@nodeyard/types";

/** Something to fetch or build before the lab can start. */
export interface SetupTask {
  title: string;
  /** Roughly the processor time that it takes. Small for what is only brought up to date. */
  cpuSeconds: number;
  run(): Promise<unknown>;
}

const PROGRESS_MS = 30_000;

/** Runs the tasks concurrently, and prints their progress. It rejects when all have ended, with each cause once. */
export async function runSetupTasks(
  tasks: SetupTask[],
  print = (line: string): unknown => process.stderr.write(`${line}\n`),
): Promise<void> {
  const started = performance.now();
  const elapsed = (): string => `${((performance.now() - started) / 1000).toFixed(0)} s`;
  const pending = new Set(tasks);
  const titles = (): string => [...pending].map(({ title }) => title).join(", ");
  if (tasks.length > 0) print(`Preparing ${titles()}.`);
  const minutes = estimateMinutes(tasks, availableParallelism());
  if (minutes > 0) print(`This first run takes about ${minutes} min. Later ones reuse what it fetches and builds.`);

  const progress = setInterval(() => print(`  still working after ${elapsed()}: ${titles()}`), PROGRESS_MS);
  const failures = new Set<string>();
  await Promise.all(
    tasks.map(async (task) => {
      try {
        await task.run();
        print(`  ready after ${elapsed()}: ${task.title}`);
      } catch (error) {
        failures.add(getErrorMessage(error));
      }
      pending.delete(task);
    }),
  );
  clearInterval(progress);
  if (failures.size > 0) throw new Error([...failures].join("\n\n"));
}

/** No task keeps more than about four cores busy. */
export function estimateMinutes(tasks: SetupTask[], cores: number): number {
  const total = tasks.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0);
  return total < 30 ? 0 : Math.ceil(total / Math.min(cores, 4) / 60);
}
