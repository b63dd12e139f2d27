// Karpenter's Create. This file chooses the candidates, and for each one attempt.ts creates a claim and awaits its admission.
import {
  formatCauses,
  type PoolInstanceTypes,
  sanitizeReason,
  type UnavailableCause,
} from "@nodeyard/auto-nodes/pools";
import type { Ledger } from "@nodeyard/kube";
import {
  getAmount,
  isDeleting,
  isRefused,
  type MachineClaim,
  type NodeClaim,
  type ResourceList,
} from "@nodeyard/types";
import { ProviderError } from "../../bridge/protocol.ts";
import type { ClaimLister } from "../../informers.ts";
import type { OfferingBackoffs } from "../../instance-types/backoff.ts";
import { type Candidate, listCandidates } from "../../instance-types/candidates.ts";
import type { InstanceTypeResolver } from "../../instance-types/resolver.ts";
import type { JoinCheck, JoinTarget } from "../../join/join-check.ts";
import { getLedgerNotReadyReason } from "../../ledger/ledger.ts";
import type { ProvisionerTrigger } from "../../workarounds/provisioner-trigger.ts";
import { isLaunchFailure, type LaunchRequest, type LaunchResult } from "./request.ts";

/** While one of its NodeClaims has no answer, Karpenter does nothing for any pool. */
const LAUNCH_TIMEOUT_MS = 5000;

interface Dependencies {
  claims: ClaimLister;
  resolver: Pick<InstanceTypeResolver, "getLabelKeys">;
  joinCheck: Pick<JoinCheck, "result">;
  backoffs: Pick<OfferingBackoffs, "getReason">;
  ledger: Pick<Ledger, "problem">;
  provisioner: Pick<ProvisionerTrigger, "wakeAfterDeletion">;
  attemptLaunch: (request: LaunchRequest) => Promise<LaunchResult>;
}

export class Launcher {
  constructor(private readonly deps: Dependencies) {}

  /** Claims the cheapest available type that fits. A repeated call returns the same machine. */
  async launch(nodeClaim: NodeClaim, poolTypes: PoolInstanceTypes): Promise<MachineClaim> {
    const { claims, joinCheck } = this.deps;
    const existing = claims.byIndex("nodeClaimUid", nodeClaim.metadata.uid ?? "");
    const launched = existing.find((claim) => !isRefused(claim) && !isDeleting(claim));
    if (launched) return launched;
    const target = joinCheck.result;
    // After a plain error, Karpenter keeps its NodeClaim and calls again.
    if (!target) throw new Error("the tenant has not been checked yet");
    if ("reason" in target) throw new ProviderError("NodeClassNotReady", target.message);
    return this.tryCandidates(nodeClaim, poolTypes, target);
  }

  private async tryCandidates(
    nodeClaim: NodeClaim,
    poolTypes: PoolInstanceTypes,
    target: JoinTarget,
  ): Promise<MachineClaim> {
    const { resolver, provisioner, attemptLaunch } = this.deps;
    const { pool } = poolTypes;
    const deadline = performance.now() + LAUNCH_TIMEOUT_MS;
    const causes = new Map<string, UnavailableCause>();
    const overLimit: ResourceList = {};
    let attempt = 0;
    let wasRefused = false;
    for (const candidate of listCandidates(nodeClaim, poolTypes, resolver.getLabelKeys())) {
      const { name, charge } = candidate.type;
      for (;;) {
        const known = this.findKnownCause(pool.provider, candidate, overLimit);
        if (known && !causes.has(name)) causes.set(name, known);
        if (known || performance.now() > deadline) break;

        const result = await attemptLaunch({ ...candidate, nodeClaim, pool, target, attempt });
        if (!isLaunchFailure(result)) return result;
        const { cause } = result;
        // Only a name that is taken is skipped, so that a repeated call comes to the same names in the same order.
        if (result.isNameTaken) attempt++;
        this.throwIfLedgerFailed(cause);
        if (cause.limit) overLimit[cause.limit] = charge[cause.limit] ?? 0;
        else wasRefused = true;
        // That claim may be of another type, so this candidate has yet to be tried.
        if (result.isFromEarlierCall) continue;
        causes.set(name, cause);
        break;
      }
    }
    // What was refused is now in back-off, so Karpenter can go straight on to another pool.
    if (wasRefused) provisioner.wakeAfterDeletion(nodeClaim.metadata.name);
    const message = formatCauses(causes) || "none fits";
    throw new ProviderError("InsufficientCapacity", `pool ${pool.name} has no node type to launch (${message})`);
  }

  /** Why an attempt would fail. `overLimit` holds the amounts that the pool's limits have refused in this launch. */
  private findKnownCause(
    provider: string,
    { type, zone }: Candidate,
    overLimit: ResourceList,
  ): UnavailableCause | undefined {
    if (type.available === 0) return { reason: sanitizeReason(type.reason, "NoCapacity") };
    const limit = Object.keys(overLimit).find((name) => getAmount(type.charge, name) >= getAmount(overLimit, name));
    if (limit) return { limit };
    const reason = this.deps.backoffs.getReason({ provider, type: type.name, zone });
    return reason ? { reason } : undefined;
  }

  /** Every other candidate would fail in the same way. */
  private throwIfLedgerFailed({ reason }: UnavailableCause): void {
    const notReady = getLedgerNotReadyReason(this.deps.ledger);
    if (notReady && notReady.reason === reason) throw new ProviderError("InsufficientCapacity", notReady.message);
  }
}
