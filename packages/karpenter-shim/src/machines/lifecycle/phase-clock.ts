// When each machine began to join and to initialize, by the shim's own clock. The API servers stamp their objects by
// other clocks, and the tenant can write any time into a NodeClaim.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { MachineClaim } from "@nodeyard/types";

export type PhaseStart = "joiningSince" | "registeredSince";

export class PhaseClock {
  private readonly starts = new Map<string, Partial<Record<PhaseStart, number>>>();

  constructor(private readonly now: () => number = Date.now) {}

  /** The first time that it was asked for, or the earlier one that a former leader saved on the claim. */
  getStart(claim: MachineClaim, phase: PhaseStart): number {
    const { name } = claim.metadata;
    const starts = this.starts.get(name) ?? {};
    const saved = Date.parse(getAnnotation(claim, phase) ?? "") || Infinity;
    const start = Math.min(starts[phase] ?? this.now(), saved);
    this.starts.set(name, { ...starts, [phase]: start });
    return start;
  }

  /** The nearest that this clock has to when a registered machine was claimed. */
  getEarliestStart(claim: MachineClaim): number {
    return Math.min(
      this.starts.get(claim.metadata.name)?.joiningSince ?? Infinity,
      this.getStart(claim, "registeredSince"),
    );
  }

  forget(name: string): void {
    this.starts.delete(name);
  }
}
