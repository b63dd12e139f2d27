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
  const running = work.filter(({ record }) => active.has(record.metadata.name));
  const checking = running.filter(isCheck);
  // Destroying stops the charges, and may free the quota that an apply needs.
  const getSortKey = ({ goal, since }: Work): string => `${+(goal === "apply")} ${since}`;
  const sorted = due.toSorted((a, b) => getSortKey(a).localeCompare(getSortKey(b)));
  const orders = sortByTurn(sorted.filter(isOrder), running.filter(isOrder), Infinity);
  const checks = sortByTurn(sorted.filter(isCheck), checking, Math.ceil(runs.maxChecks / 2));
  return [
    ...orders.slice(0, Math.max(0, runs.max - (active.size - checking.length))),
    ...checks.slice(0, Math.max(0, runs.maxChecks - checking.length)),
  ];
}

function isCheck({ goal }: Work): boolean {
  return goal === "check";
}

function isOrder(work: Work): boolean {
  return !isCheck(work);
}

/** Each free slot goes to the namespace that has the fewest, so that one tenant's burst is not ahead of all others. */
function sortByTurn(sorted: Work[], running: Work[], maxPerNamespace: number): Work[] {
  const counts = new Map<string | undefined, number>();
  const takeTurn = ({ namespace }: Work): number => {
    const turn = (counts.get(namespace) ?? 0) + 1;
    counts.set(namespace, turn);
    return turn;
  };
  for (const work of running) takeTurn(work);
  return sorted
    .map((work) => ({ work, turn: takeTurn(work) }))
    .filter(({ turn }) => turn <= maxPerNamespace)
    .sort((a, b) => a.turn - b.turn)
    .map(({ work }) => work);
}
