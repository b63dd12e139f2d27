import { type Backoff, computeBackoffMs, Controller, type ReconcileResult } from "@nodeyard/kube";
import type { Context } from "../context.ts";
import { listWork, selectWork } from "./queue.ts";

/** One key means one worker, which makes the count of runners exact. */
const KEY = "queue";
/** For a runner that keeps exiting without a result. */
const RELAUNCH: Backoff = { initialMs: 500, maxMs: 60_000 };

export function createLaunchController(context: Context): { run(signal: AbortSignal): Promise<void> } {
  const { records, launcher, log, metrics } = context;
  const launches = new Map<string, Launch>();
  const reconcile = (): Promise<ReconcileResult> => launchRunners(context, launches);
  const controller = new Controller({ name: "runs", log, metrics, reconcile }).watch(records, () => [KEY]);
  launcher.onEnd = () => controller.enqueue(KEY);
  return { run: (signal) => launcher.waitForSync(signal).then(() => controller.run(signal)) };
}

export interface Launch {
  count: number;
  notBefore: number;
}

/** Starts the runners that there are slots for. `launches` remembers the attempts, for the back-off. */
export async function launchRunners(
  { records, launcher, config }: Pick<Context, "records" | "launcher" | "config">,
  launches: Map<string, Launch>,
): Promise<ReconcileResult> {
  const work = listWork(records.list(), Date.now());
  const ids = new Set(work.map(({ id }) => id));
  for (const id of launches.keys()) if (!ids.has(id)) launches.delete(id);

  const active = launcher.listActive();
  const now = performance.now();
  const getDelayMs = ({ id }: { id: string }): number => (launches.get(id)?.notBefore ?? 0) - now;
  const waiting = work.filter(({ record, isPending }) => isPending && !active.has(record.metadata.name));
  const due = waiting.filter((each) => getDelayMs(each) <= 0);
  for (const { record, id, goal } of selectWork(due, { work, active, runs: config.runs })) {
    await launcher.launch(record, goal === "check");
    const count = (launches.get(id)?.count ?? 0) + 1;
    launches.set(id, { count, notBefore: performance.now() + computeBackoffMs(RELAUNCH, count) });
  }
  const delays = waiting.filter((each) => !due.includes(each)).map((each) => Math.max(1, getDelayMs(each)));
  return delays.length > 0 ? { afterMs: Math.min(...delays) } : undefined;
}
