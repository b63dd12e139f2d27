// Whose output is read, and when.
import {
  type BootLog,
  ClaimAnnotation,
  findCondition,
  getKeepDeadline,
  getNodeStage,
  isDeleting,
  type MachineClaim,
} from "@nodeyard/types";

export const DEFAULT_SLOW_BOOT_MS = 60_000;
const MAX_INTERVAL_MS = 120_000;
/** A claim that no shim made never shows a node. */
const MAX_BOOT_MS = 2 * 3_600_000;

/** `leaving`: it had a node, and its claim no longer shows whether that was ever Ready. */
export type BootState = "booting" | "failed" | "ready" | "leaving";

export function getBootState(claim: MachineClaim): BootState {
  if (getFailure(claim)) return "failed";
  const stage = getNodeStage(claim);
  if (stage === "Ready" || stage === "NotReady") return "ready";
  return stage === "Draining" ? "leaving" : "booting";
}

export function getFailure({ metadata, status }: MachineClaim): BootLog["failure"] {
  const reason =
    status?.phase === "Failed" ? (status.reason ?? "Failed") : metadata.annotations?.[ClaimAnnotation.failure];
  // A deletion raises the generation. A status from after that is about the deletion, and no longer about the machine.
  const isAboutMachine = !metadata.deletionTimestamp || status?.observedGeneration !== metadata.generation;
  return reason ? { reason, message: isAboutMachine ? status?.message : undefined } : undefined;
}

export interface LastRead {
  at: number;
  state: BootState;
  /** The back end had something to say. */
  hasStarted?: boolean;
  isJoined?: boolean;
}

/** When to read next, if at all. The intervals grow with the machine's age. Its destroy has a read of its own. */
export function getReadTime(
  claim: MachineClaim,
  { last, slowBootMs, now }: { last?: LastRead; slowBootMs: number; now: number },
): number | undefined {
  const state = getBootState(claim);
  const built = findCondition(claim, "Provisioned");
  const builtAt = Date.parse(built?.lastTransitionTime ?? "");
  if (built?.status !== "True" || !isWatched(claim, now - builtAt, now)) return undefined;
  if (state === "failed" && last?.state !== "failed") return now;
  if (last?.isJoined) return undefined;
  const nextAt = last ? last.at + Math.min(Math.max(slowBootMs / 3, (last.at - builtAt) / 4), MAX_INTERVAL_MS) : 0;
  return last?.hasStarted ? nextAt : Math.max(nextAt, (getStageStart(claim) ?? builtAt) + slowBootMs);
}

function isWatched(claim: MachineClaim, ageMs: number, now: number): boolean {
  if ((getKeepDeadline(claim) ?? 0) > now) return true;
  return ["booting", "failed"].includes(getBootState(claim)) && !isDeleting(claim) && ageMs < MAX_BOOT_MS;
}

/** The time that a disk takes to fill is no part of the boot. `Building` starts before the machine is built. */
function getStageStart({ status }: MachineClaim): number | undefined {
  return status?.stageSince && status.stage !== "Building" ? Date.parse(status.stageSince) : undefined;
}
