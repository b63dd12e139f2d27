import type { BootOutput, Observation } from "@nodeyard/provider";
import { JOIN_STEP_PREFIX, MACHINE_LOST } from "@nodeyard/types";
import type { Stack } from "./stacks/record.ts";

/** A machine, as its stack shows it. `hasResources` reads the state, and returns undefined if there is none. */
export async function observeStack(
  stack: Stack,
  hasResources: () => Promise<boolean | undefined>,
): Promise<Observation> {
  const { name } = stack.metadata;
  const { applied, order, journal, subject } = stack;
  if (applied?.failure) return { state: "failed", ...applied.failure };
  if (applied?.isTracked && (await hasResources()) === false) {
    return {
      state: "absent",
      reason: MACHINE_LOST,
      message: "Someone has destroyed the machine with its state. Delete this claim.",
    };
  }
  if (applied)
    return {
      state: "running",
      reason: "Applied",
      message: `OpenTofu has applied the stack ${name}.`,
      addresses: applied.addresses,
    };
  if (!order)
    return {
      state: "starting",
      reason: "WaitingForEnvironment",
      message: `It waits for the NodeEnvironment ${subject.environment?.metadata.name}.`,
    };
  return journal?.running
    ? { state: "starting", reason: "Applying", message: `OpenTofu applies the stack ${name}.` }
    : {
        state: "starting",
        reason: "Queued",
        message: `The stack ${name} waits for a runner. If this persists, check runs.max and the Jobs.`,
      };
}

const NO_CONSOLE =
  "OpenTofu does not see a machine boot. Read its serial console at the cloud while it exists, or let the module return it in the output boot_log.";

/** The runner saves the log with the result of the apply. */
export function readStackLog({ applied, log: text }: Stack): BootOutput | undefined {
  return (
    applied && {
      source: "OpenTofu's apply",
      text,
      note: applied.failure || text?.includes(JOIN_STEP_PREFIX) ? undefined : NO_CONSOLE,
    }
  );
}
