import { Controller, type ControllerMetrics, type KeyedLock, type Log, type ReconcileResult } from "@nodeyard/kube";
import { type MachineClaim, toKey } from "@nodeyard/types";
import type { HostInformers, TenantInformers } from "../../informers.ts";
import { isReserved } from "../../ledger/reservation.ts";
import type { Settings } from "../../settings.ts";
import { getNodeClaim, getNodeKey } from "../claim.ts";
import { listClaimNames } from "../keys.ts";
import { getMachinePhase } from "../phase.ts";
import type { DeletedClaimCollector } from "./deleted-claims.ts";
import type { OrphanCollector } from "./orphans.ts";

interface Dependencies {
  settings: Settings;
  informers: Pick<HostInformers, "claims" | "ledgers"> & Pick<TenantInformers, "nodeClaims" | "nodes">;
  locks: KeyedLock;
  ensureReservation: (claim: MachineClaim) => Promise<void>;
  orphans: OrphanCollector;
  deletedClaims: DeletedClaimCollector;
  log: Log;
  metrics: ControllerMetrics;
}

/** Deletes a machine whose NodeClaim has gone, and what is left of a machine whose claim has gone. */
export class GarbageCollectionController {
  constructor(private readonly deps: Dependencies) {}

  run(signal: AbortSignal): Promise<void> {
    const { settings, informers, locks, log, metrics } = this.deps;
    const { claims, ledgers, nodeClaims, nodes } = informers;
    const reconcile = (name: string): Promise<ReconcileResult> => locks.hold(name, () => this.reconcile(name));
    const hasNoClaim = (name: string): boolean => !claims.get(`${settings.claimNamespace}/${name}`);
    return new Controller({ name: "garbage-collection", log, metrics, reconcile, workers: 16, resyncMs: 60_000 })
      .watch(claims, (claim) => [claim.metadata.name])
      .watch(ledgers, ({ data = {} }) => Object.keys(data).filter(hasNoClaim))
      .watch(nodeClaims, (nodeClaim) => listClaimNames(nodeClaim, claims, settings))
      .watch(nodes, (node) => [getNodeKey(node, settings)])
      .run(signal);
  }

  async reconcile(name: string): Promise<ReconcileResult> {
    const { settings, informers, ensureReservation, orphans, deletedClaims } = this.deps;
    const ref = { namespace: settings.claimNamespace, name };
    const claim = informers.claims.get(toKey(ref));
    if (!claim) {
      orphans.forget(name);
      await deletedClaims.collect(ref, isReserved(informers.ledgers, settings, name));
      return undefined;
    }
    deletedClaims.markSeen(name);
    if (getMachinePhase(claim, getNodeClaim(informers.nodeClaims, claim)) !== "orphaned") return undefined;
    // Once the claim has gone, only its ledger entry leads to its dependents.
    await ensureReservation(claim);
    return orphans.collect(claim);
  }
}
