import type { OfferingBackoffs } from "../../instance-types/backoff.ts";
import { getOffering } from "../claim.ts";
import type { PhaseClock } from "./phase-clock.ts";
import type { Machine, Step } from "./steps.ts";

/** Resets the back-off of an initialized machine's offering, once in each process. */
export class InitializationStep implements Step {
  private readonly done = new Set<string>();

  constructor(private readonly deps: { backoffs: Pick<OfferingBackoffs, "recordSuccess">; clock: PhaseClock }) {}

  async reconcile({ claim }: Machine): Promise<void> {
    const { backoffs, clock } = this.deps;
    if (this.done.has(claim.metadata.name)) return;
    backoffs.recordSuccess(getOffering(claim), clock.getEarliestStart(claim));
    this.done.add(claim.metadata.name);
  }

  forget(claimName: string): void {
    this.done.delete(claimName);
  }
}
