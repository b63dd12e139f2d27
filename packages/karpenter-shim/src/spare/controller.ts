import { Controller, type ControllerMetrics, hasCode, type Informer, type ReconcileResult } from "@nodeyard/kube";
import { Deployments, type MachineClass, MachineClasses, SPARE_LABEL } from "@nodeyard/types";
import type { PoolReports } from "../pools/reports.ts";
import { getDeploymentRef } from "./placeholders.ts";
import { type SpareDependencies, SpareReconciler } from "./reconciler.ts";

/** The scheduler preempts a placeholder and Karpenter replaces it, so no pod's start waits for this. */
const POLL_MS = 5000;

interface Dependencies extends SpareDependencies {
  classes: Informer<MachineClass>;
  caches: Pick<Informer<MachineClass>, "waitForSync">[];
  reports: Pick<PoolReports, "updateSpare">;
  metrics: ControllerMetrics;
}

/** Keeps each pool's spare capacity. For a pool that has never had any, it sends no request. */
export class SpareController {
  private readonly reconcilers = new Map<string, SpareReconciler>();

  constructor(private readonly deps: Dependencies) {
    for (const pool of deps.settings.pools.values())
      if (pool.spare) this.reconcilers.set(pool.name, new SpareReconciler(deps, pool, pool.spare));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { classes, caches, log, metrics } = this.deps;
    for (const cache of caches) await cache.waitForSync(signal);
    const polled = new Set<string>();
    // A pool that is being polled keeps its pace, whatever the tenant does to its class.
    const listKeys = ({ metadata: { name } }: MachineClass): string[] => {
      if (polled.has(name)) return [];
      if (this.reconcilers.has(name)) polled.add(name);
      return [name];
    };
    await new Controller({ name: "spare", log, metrics, reconcile: (name) => this.reconcile(name) })
      .watch(classes, listKeys)
      .run(signal);
  }

  private async reconcile(name: string): Promise<ReconcileResult> {
    const { settings, classes, resolver, reports } = this.deps;
    const [machineClass, reconciler] = [classes.get(name), this.reconcilers.get(name)];
    if (!reconciler) {
      // A config with no list of pools costs no node.
      if (machineClass && isMarked(machineClass) && settings.drainsOtherPools) await this.remove(machineClass);
      return undefined;
    }
    const poolTypes = resolver.findPoolTypes(name);
    if (machineClass && poolTypes) {
      if (!isMarked(machineClass)) await this.mark(machineClass, "true");
      reports.updateSpare(name, await reconciler.reconcile(machineClass, poolTypes));
    } else {
      reports.updateSpare(name, undefined);
    }
    return { afterMs: POLL_MS };
  }

  private async remove(machineClass: MachineClass): Promise<void> {
    const { tenant } = this.deps;
    const ref = getDeploymentRef(machineClass.metadata.name);
    // A shim that was never allowed to create it may not delete it either.
    if (await tenant.get(Deployments, ref)) await tenant.delete(Deployments, ref);
    await this.mark(machineClass, null);
  }

  /** The mark is set before the placeholders are made and removed after them, so that no other pool looks for any. */
  private async mark({ metadata }: MachineClass, value: "true" | null): Promise<void> {
    try {
      await this.deps.tenant.patch(MachineClasses, metadata, { metadata: { annotations: { [SPARE_LABEL]: value } } });
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
    }
  }
}

function isMarked({ metadata }: MachineClass): boolean {
  return metadata.annotations?.[SPARE_LABEL] !== undefined;
}
