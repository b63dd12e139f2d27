// Which logs a tenant's Secret keeps.
import { isDeepStrictEqual } from "node:util";
import { BOOT_LOG_LIMITS, type BootLog } from "@nodeyard/types";
import type { BootState } from "./schedule.ts";

/** Undefined for a machine whose claim is gone. */
export type GetState = (machineId: string) => BootState | undefined;

/** A log that becomes final moves to the end, since it is the newest of those that are gone. */
export function addLogs(stored: BootLog[], reads: BootLog[]): BootLog[] {
  const logs = new Map(stored.map((log) => [log.machineId, log]));
  for (const read of reads) {
    const earlier = logs.get(read.machineId);
    if (read.isFinal && !earlier?.isFinal) logs.delete(read.machineId);
    logs.set(read.machineId, mergeLogs(earlier, read));
  }
  return [...logs.values()];
}

/** A later read never loses what an earlier one found: the machine may be half destroyed by now, or out of reach. */
function mergeLogs(stored: BootLog | undefined, read: BootLog): BootLog {
  if (!stored) return read;
  if (stored.isFinal) return stored;
  const failure = stored.failure ?? read.failure;
  const merged = read.output
    ? { ...read, failure }
    : { ...stored, failure, isFinal: read.isFinal, note: read.note ?? stored.note, time: read.time };
  // Through JSON, so that an undefined field equals an absent one.
  return isDeepStrictEqual(JSON.parse(JSON.stringify({ ...merged, time: stored.time })), stored) ? stored : merged;
}

/**
 * `logs` are oldest first. Those that name a failure come before the others. Of machines that are gone it keeps the
 * newest. Of those that exist it keeps the ones that it has, so that many slow machines do not take turns in writing.
 */
export function selectLogs(logs: BootLog[], getState: GetState): BootLog[] {
  const isGone = ({ isFinal, machineId }: BootLog): boolean => isFinal || !getState(machineId);
  const existing = logs.filter((log) => !isGone(log) && getState(log.machineId) !== "ready");
  const takeBest = (candidates: BootLog[], limit: number, rank: (log: BootLog) => number): BootLog[] =>
    candidates.toSorted((a, b) => rank(b) - rank(a)).slice(0, limit);
  return [
    ...takeBest(existing, BOOT_LOG_LIMITS.existing, ({ failure, joinFailure }) => (failure ? 2 : joinFailure ? 1 : 0)),
    ...takeBest(logs.filter(isGone).reverse(), BOOT_LOG_LIMITS.gone, (log) =>
      (log.failure ?? log.joinFailure) ? 1 : 0,
    ),
  ];
}
