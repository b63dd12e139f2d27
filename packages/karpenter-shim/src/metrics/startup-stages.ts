export const STARTUP_STAGES = ["Pending", "Claiming", "Building", "Booting", "Joined", "Total"] as const;
export type StartupStage = (typeof STARTUP_STAGES)[number];

export const STARTUP_BUCKETS = [1, 2, 5, 10, 20, 30, 45, 60, 90, 120, 180, 300, 600, 900, 1800, 3600];

/** The tenant can report any time. One lie must not own the histogram's sum, so a longer wait counts as this long. */
const MAX_TENANT_MS = 2 * 3_600_000;

/** When a machine passed each point, in Unix milliseconds by the host's clocks. NaN if that is not known. */
export interface StartupTimes {
  nodeClaim: number;
  claim: number;
  built: number;
  joined: number;
  ready: number;
}

export type StageSeconds = Partial<Record<StartupStage, number>>;

/**
 * The stages add up to the whole, and none is negative. A time that is unknown or after the next one counts as that one:
 * a provider that runs the join itself reports the machine only after it has joined.
 */
export function computeMachineStages(times: StartupTimes): StageSeconds {
  const capAt = (time: number, next: number): number => (time <= next ? time : next);
  const joined = capAt(times.joined, times.ready);
  const built = capAt(times.built, joined);
  const claim = capAt(times.claim, built);
  const nodeClaim = Math.max(capAt(times.nodeClaim, claim), claim - MAX_TENANT_MS);
  return {
    Claiming: (claim - nodeClaim) / 1000,
    Building: (built - claim) / 1000,
    Booting: (joined - built) / 1000,
    Joined: (times.ready - joined) / 1000,
  };
}

/** `pendingMs` is from the pod's creation to the NodeClaim's. Undefined unless the pod was there first. */
export function computePodStages(pendingMs: number, machine: StageSeconds): StageSeconds | undefined {
  if (!(pendingMs >= 0)) return undefined;
  const pending = Math.min(pendingMs, MAX_TENANT_MS) / 1000;
  return { Pending: pending, Total: Object.values(machine).reduce((sum, seconds) => sum + seconds, pending) };
}
