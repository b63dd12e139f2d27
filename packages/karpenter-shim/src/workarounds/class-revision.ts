// Makes Karpenter check for drift at once, by changing the MachineClass's `status.revision`.
//
// Upstream: `Drift.Reconcile` in controllers/nodeclaim/disruption/drift.go asks the provider only every five minutes, or
//   when an object that `Controller.Register` in the same package watches has changed.
// Test: e2e/auto-nodes/day-two.test.ts, "replaces a node when its template changes".
import type { PoolInstanceTypes } from "@nodeyard/auto-nodes/pools";
import { computeDigest } from "@nodeyard/types";
import type { JoinTarget } from "../join/join-check.ts";

export function computeClassRevision(
  { digest }: PoolInstanceTypes,
  { version, publishedEndpoint }: JoinTarget,
): string {
  return computeDigest([digest, version, publishedEndpoint]);
}
