// The journal tells each runner what the earlier ones may have left unfinished.
import type { Failure, Journal, Order, Stack } from "../stacks/record.ts";
import { parseLockError } from "./diagnostics.ts";
import type { CommandResult } from "./tofu.ts";

export interface RunPlan {
  journal: Journal;
  shouldExecute: boolean;
  /** The result of an order that fails without being executed. */
  failure?: Failure;
}

/** A machine's apply is not repeated after its runner has died, and what was never applied needs no destroy. */
export function planRun(stack: Stack, order: Order): RunPlan {
  const { running: died, ...journal }: Journal = stack.journal ?? {};
  if (died) Object.assign(journal, { mayHoldLock: true, isDirty: journal.isDirty || died.goal === "apply" });
  if (died?.run === order.run && order.goal === "apply" && stack.subject.stage === "node") {
    const failure = { reason: "Killed", message: "OpenTofu's runner was killed in the middle of the apply." };
    return { journal, shouldExecute: false, failure };
  }
  return { journal, shouldExecute: order.goal === "apply" || journal.hasApplied === true };
}

/** Notes whether a command may have left the state locked or incomplete. */
export function updateJournal(
  journal: Journal,
  command: string,
  { wasKilled, failure }: Pick<CommandResult, "wasKilled" | "failure">,
): void {
  const message = failure?.message ?? "";
  const hasLocked = ["apply", "destroy"].includes(command) && !parseLockError(message);
  if (wasKilled || hasLocked) journal.mayHoldLock = wasKilled || message.includes("releasing the state lock");
  if (command === "apply") journal.isDirty ||= wasKilled || /Failed to (save|persist) state/.test(message);
}
