import { type Backoff, computeBackoffMs, Controller, type ReconcileResult } from "@nodeyard/kube";
import type { Secret } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { hasPendingOrder } from "../stacks/orders.ts";
import { parseStack } from "../stacks/record.ts";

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

/** Starts a runner for each pending order, up to `runs.max`. `launches` remembers the attempts, for the back-off. */
export async function launchRunners(
  { records, launcher, config }: Pick<Context, "records" | "launcher" | "config">,
  launches: Map<string, Launch>,
): Promise<ReconcileResult> {
  const pending = records.list().flatMap((record) => {
    const stack = parseStack(record);
    return hasPendingOrder(stack)
      ? [{ record, id: `${record.metadata.uid}/${stack.order?.run}`, goal: stack.order?.goal }]
      : [];
  });
  const ids = new Set(pending.map(({ id }) => id));
  for (const id of launches.keys()) if (!ids.has(id)) launches.delete(id);

  // Destroying stops the charges, and may free the quota that an apply needs.
  const getSortKey = ({ goal, record }: { goal?: string; record: Secret }): string =>
    `${+(goal === "apply")} ${record.metadata.creationTimestamp}`;
  const active = launcher.listActive();
  let afterMs = Infinity;
  for (const { record, id } of pending.sort((a, b) => getSortKey(a).localeCompare(getSortKey(b)))) {
    const { count = 0, notBefore = 0 } = launches.get(id) ?? {};
    if (active.has(record.metadata.name) || active.size >= config.runs.max) continue;
    if (notBefore > performance.now()) {
      afterMs = Math.min(afterMs, notBefore - performance.now());
      continue;
    }
    await launcher.launch(record);
    launches.set(id, { count: count + 1, notBefore: performance.now() + computeBackoffMs(RELAUNCH, count + 1) });
    active.add(record.metadata.name);
  }
  return afterMs === Infinity ? undefined : { afterMs };
}
