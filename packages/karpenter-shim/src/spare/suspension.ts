// When a full pool gives its spare capacity up, and when it gets it back.
import type { Demand } from "./waiting-pods.ts";

/** Karpenter looks at a pending pod every ten seconds. */
const LAUNCH_WAIT_MS = 30_000;

export interface SuspensionFacts extends Pick<Demand, "blocked" | "launchable"> {
  /** A node is due for replacement, and the pool has no capacity for the new one. */
  isReplacementBlocked: boolean;
  hasNodeToReplace: boolean;
  hasLeavingMachine: boolean;
}

export class Suspension {
  reason?: "PodsWaiting" | "NodeToReplace";
  private neededAtMs = 0;
  private readonly pods = new Set<string>();
  /** Karpenter had capacity for these, and launched nothing. Making way for them again would be a loop. */
  private refused = new Set<string>();

  /** Returns whether something still waits for capacity. */
  update(facts: SuspensionFacts, nowMs: number): boolean {
    const waiting = new Set([...facts.blocked, ...facts.launchable]);
    // The list is empty also while the pods are not read.
    if (waiting.size > 0) this.refused = new Set([...this.refused].filter((uid) => waiting.has(uid)));
    for (const uid of this.pods) if (!waiting.has(uid)) this.pods.delete(uid);
    const blocked = facts.blocked.filter((uid) => !this.refused.has(uid));
    for (const uid of blocked) this.pods.add(uid);

    const isBlocked = blocked.length > 0 || facts.isReplacementBlocked;
    if (isBlocked) this.reason = facts.isReplacementBlocked ? "NodeToReplace" : "PodsWaiting";
    if (isBlocked || facts.hasLeavingMachine) this.neededAtMs = nowMs;
    if (isBlocked || (this.reason === "NodeToReplace" && facts.hasNodeToReplace)) return isBlocked;
    if (this.pods.size > 0 && nowMs - this.neededAtMs < LAUNCH_WAIT_MS) return false;
    for (const uid of this.pods) this.refused.add(uid);
    this.pods.clear();
    this.reason = undefined;
    return false;
  }
}
