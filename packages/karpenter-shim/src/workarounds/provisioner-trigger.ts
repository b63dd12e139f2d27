// Makes Karpenter look at the pending pods at once, after a machine has failed or capacity has come back.
//
// Upstream: `PodController.Reconcile` in controllers/provisioning/controller.go triggers the provisioner for a pending pod
//   only every ten seconds. `forwardWakeUps` in bridge/workarounds.go is the other half of this.
// Test: e2e/auto-nodes/failure.test.ts, "comes from the next pool when no type of its own is available". It passes without
//   this too, up to ten seconds later, so compare its time.
import type { KarpenterHandle } from "../bridge/handle.ts";

export class ProvisionerTrigger {
  private readonly awaitedDeletions = new Set<string>();

  constructor(private readonly karpenter: Pick<KarpenterHandle, "sendLine">) {}

  wake(): void {
    this.karpenter.sendLine("wake");
  }

  /** Karpenter ignores a trigger for as long as one of its NodeClaims has no machine. */
  wakeAfterDeletion(nodeClaimName: string): void {
    this.awaitedDeletions.add(nodeClaimName);
  }

  onNodeClaimDeleted(nodeClaimName: string): void {
    if (this.awaitedDeletions.delete(nodeClaimName)) this.wake();
  }
}
