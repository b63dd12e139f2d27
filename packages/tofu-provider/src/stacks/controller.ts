import { computeBackoffMs, Controller, type ReconcileResult, runTogether } from "@nodeyard/kube";
import { type Secret, toKey } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { bindToEnvironment } from "../environments/binding.ts";
import { getCurrentResult, getRetryDelayMs, hasPendingOrder, parseStack } from "./record.ts";

const QUEUE = "queue";
/** For a runner that ends without a result, again and again. */
const RELAUNCH = { initialMs: 500, maxMs: 60_000 };

/** Gives each stack its next order, and each order a runner. */
export function createStackController(context: Context): { run(signal: AbortSignal): Promise<void> } {
  const { records, environments, launcher, log, metrics } = context;
  const orders = new Controller({
    name: "stacks",
    log,
    metrics,
    workers: 8,
    reconcile: (key) => reconcileOrder(context, key),
  })
    .watch(records)
    .watch(environments, ({ metadata }) =>
      records.byIndex("environment", toKey(metadata)).map((record) => toKey(record.metadata)),
    );
  const launches = new Map<string, Launch>();
  const runs = new Controller({ name: "runs", log, metrics, reconcile: () => launchRunners(context, launches) }).watch(
    records,
    () => [QUEUE],
  );
  launcher.onEnd = () => runs.enqueue(QUEUE);
  const launching = (signal: AbortSignal): Promise<void> => launcher.waitForSync(signal).then(() => runs.run(signal));
  return { run: (signal) => runTogether(signal, [(stop) => orders.run(stop), launching]) };
}

async function reconcileOrder(context: Context, key: string): Promise<ReconcileResult | void> {
  const record = context.records.get(key);
  const stack = record && parseStack(record);
  if (!stack) return;
  if (!stack.order) return stack.applied ? undefined : bindToEnvironment(context, stack);
  const result = getCurrentResult(stack);
  if (!result?.failure) return;
  if (stack.order.goal === "apply") {
    // Whatever a failed machine has made costs money. An environment is applied again instead.
    return stack.subject.stage === "node" ? context.stacks.order(stack, "destroy") : undefined;
  }
  const afterMs = getRetryDelayMs(result);
  return afterMs > 0 ? { afterMs } : context.stacks.order(stack, "destroy");
}

interface Launch {
  count: number;
  notBefore: number;
}

/** One key and so one worker, which makes the count of runners exact. */
async function launchRunners(
  { records, launcher, config }: Context,
  launches: Map<string, Launch>,
): Promise<ReconcileResult> {
  const due = records.list().flatMap((record) => {
    const stack = parseStack(record);
    return hasPendingOrder(stack)
      ? [{ record, id: `${record.metadata.uid}/${stack.order?.run}`, goal: stack.order?.goal }]
      : [];
  });
  const ids = new Set(due.map(({ id }) => id));
  for (const id of launches.keys()) if (!ids.has(id)) launches.delete(id);

  // Destroying ends a bill, and may free the quota that an apply needs.
  const getSortKey = ({ goal, record }: { goal?: string; record: Secret }): string =>
    `${+(goal === "apply")} ${record.metadata.creationTimestamp}`;
  const active = launcher.listActive();
  let afterMs = Infinity;
  for (const { record, id } of due.sort((a, b) => getSortKey(a).localeCompare(getSortKey(b)))) {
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
