import { type BootOutput, type Observation, STOP_CONFIRMATION_MS } from "@nodeyard/provider";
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
      providerId: applied.providerId,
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

/** After this, someone may have started the machine again. */
const STOP_IS_FRESH_MS = 30_000;

/** What the last check changes about an applied machine, if it was made since the node stopped being Ready. */
export function observeCheck({ checked }: Stack, notReadySince: string, now: number): Partial<Observation> {
  if (checked?.state === "unsupported") return { reason: "NotChecked", message: checked.message };
  if (checked?.notReadySince !== notReadySince) return {};
  switch (checked.state) {
    case "running":
      return { message: "Its node is not Ready, and the cloud does not report the machine as stopped or deleted." };
    case "unknown":
      return {
        reason: "CheckFailed",
        message: `Its node is not Ready, and the machine's state is not known. ${checked.message}`,
      };
    case "gone":
      return { state: "absent", reason: MACHINE_LOST, message: "The cloud no longer has the machine." };
    case "stopped":
      return {
        state: "stopped",
        reason: "Stopped",
        message: "The cloud has stopped the machine. Start it, or delete this claim.",
        power: "Off",
        stoppedForMs: STOP_CONFIRMATION_MS,
        isUnsettled: now - Date.parse(checked.at) > STOP_IS_FRESH_MS,
      };
  }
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
