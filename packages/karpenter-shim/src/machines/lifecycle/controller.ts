import { Controller, type ControllerMetrics, type KeyedLock, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { MachineClaim } from "@nodeyard/types";
import type { HostInformers, TenantInformers } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import { getNodeClaim, getNodeKey } from "../claim.ts";
import { listClaimNames } from "../keys.ts";
import { getMachinePhase } from "../phase.ts";
import { selectSteps, type Step, type StepName } from "./steps.ts";

interface Dependencies {
  settings: Settings;
  informers: HostInformers & Pick<TenantInformers, "nodeClaims" | "nodes">;
  locks: KeyedLock;
  ensureReservation: (claim: MachineClaim) => Promise<void>;
  steps: Record<StepName, Step>;
  log: Log;
  metrics: ControllerMetrics;
}

/** Runs the steps of steps.ts for each machine that has a claim and a NodeClaim. The others are the garbage collector's. */
export class LifecycleController {
  constructor(private readonly deps: Dependencies) {}

  run(signal: AbortSignal): Promise<void> {
    const { settings, informers, locks, log, metrics } = this.deps;
    const { claims, ledgers, nodeClaims, nodes, providers, measurements } = informers;
    const reconcile = (name: string): Promise<ReconcileResult> => locks.hold(name, () => this.reconcile(name));
    return (
      new Controller({ name: "machines", log, metrics, reconcile, workers: 16, resyncMs: 60_000 })
        .watch(claims, (claim) => [claim.metadata.name])
        // Without the ledger, every machine needs its entry back.
        .watch(ledgers, ({ data = {} }) => (ledgers.size > 0 ? [] : Object.keys(data)))
        .watch(nodeClaims, (nodeClaim) => listClaimNames(nodeClaim, claims, settings))
        .watch(nodes, (node) => [getNodeKey(node, settings)])
        // The removal of a type changes which capacity reservation its nodes hold.
        .watch(providers, ({ metadata }) =>
          [...settings.pools.values()]
            .filter((pool) => pool.deleteFirst && pool.provider === metadata.name)
            .flatMap((pool) => claims.byIndex("pool", pool.name).map((claim) => claim.metadata.name)),
        )
        // Only to wait for its cache.
        .watch(measurements, () => [])
        .run(signal)
    );
  }

  async reconcile(name: string): Promise<ReconcileResult> {
    const { settings, informers, ensureReservation, steps } = this.deps;
    const claim = informers.claims.get(`${settings.claimNamespace}/${name}`);
    if (!claim) {
      for (const step of Object.values(steps)) step.forget?.(name);
      return undefined;
    }
    await ensureReservation(claim);
    const nodeClaim = getNodeClaim(informers.nodeClaims, claim);
    if (!nodeClaim) return undefined;

    const pool = settings.pools.get(claim.spec.pool);
    const machine = { claim, nodeClaim, pool, phase: getMachinePhase(claim, nodeClaim) };
    let afterMs = Infinity;
    for (const step of selectSteps(machine)) {
      const result = await steps[step].reconcile(machine);
      if (result) afterMs = Math.min(afterMs, result.afterMs);
    }
    return afterMs === Infinity ? undefined : { afterMs };
  }
}
