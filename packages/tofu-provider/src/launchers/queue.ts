// Which stacks get a runner next. Checks have slots of their own, because a tenant can cause them at no cost.
import type { Config } from "@nodeyard/config/tofu-provider";
import { parseKey, type Secret } from "@nodeyard/types";
import { hasPendingCheck } from "../stacks/checks.ts";
import { hasPendingOrder } from "../stacks/orders.ts";
import { type Order, parseStack } from "../stacks/record.ts";

/** What a stack's runner is for, if it has or gets one. */
export interface Work {
  record: Secret;
  id: string;
  goal: Order["goal"] | "check";
  isPending: boolean;
  /** Of its claim or environment. */
  namespace?: string;
  since: string;
}

interface Slots {
  work: Work[];
  /** The stacks that have a runner. */
  active: Set<string>;
  runs: Pick<Config["runs"], "max" | "maxChecks">;
}

export function listWork(records: Secret[], now: number): Work[] {
  return records.flatMap((record): Work | [] => {
    const stack = parseStack(record);
    const { order, check, subject, metadata } = stack;
    const common = { record, namespace: parseKey(subject.owner).namespace };
    if (order && hasPendingOrder(stack)) {
      const since = String(metadata.creationTimestamp);
      return { ...common, id: `${metadata.uid}/${order.run}`, goal: order.goal, isPending: true, since };
    }
    if (!check) return [];
    const id = `${metadata.uid}/check/${check.run}`;
    return { ...common, id, goal: "check", isPending: hasPendingCheck(stack, now), since: check.at };
  });
}

export function selectWork(due: Work[], { work, active, runs }: Slots): Work[] {
  const checking = work.filter(({ goal, record }) => goal === "check" && active.has(record.metadata.name));
  // Destroying stops the charges, and may free the quota that an apply needs.
  const getSortKey = ({ goal, since }: Work): string => `${+(goal === "apply")} ${since}`;
  const sorted = due.toSorted((a, b) => getSortKey(a).localeCompare(getSortKey(b)));
  const free = Math.max(0, runs.max - (active.size - checking.length));
  const orders = sorted.filter(({ goal }) => goal !== "check").slice(0, free);
  const checks = sorted.filter(({ goal }) => goal === "check");
  return [...orders, ...selectChecks(checks, checking, runs.maxChecks)];
}

/** Each free slot goes to the namespace that has the fewest, and none gets more than half of all. */
function selectChecks(oldestFirst: Work[], running: Work[], max: number): Work[] {
  const counts = new Map<string | undefined, number>();
  const takeTurn = ({ namespace }: Work): number => {
    const turn = (counts.get(namespace) ?? 0) + 1;
    counts.set(namespace, turn);
    return turn;
  };
  for (const check of running) takeTurn(check);
  return oldestFirst
    .map((check) => ({ check, turn: takeTurn(check) }))
    .filter(({ turn }) => turn <= Math.ceil(max / 2))
    .sort((a, b) => a.turn - b.turn)
    .slice(0, Math.max(0, max - running.length))
    .map(({ check }) => check);
}
