import { Controller, type ControllerMetrics, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { HostInformers, TenantInformers } from "../informers.ts";
import type { Settings } from "../settings.ts";
import type { ConfiguredPoolReconciler } from "./configured.ts";
import type { RemovedPoolReconciler } from "./removal/reconciler.ts";
import type { PoolReports } from "./reports.ts";

/** The changes of a burst share one reconcile. */
const DEBOUNCE_MS = 100;

interface Dependencies {
  settings: Settings;
  informers: Omit<HostInformers, "measurements"> & Omit<TenantInformers, "nodes">;
  configured: ConfiguredPoolReconciler;
  removed: RemovedPoolReconciler;
  reports: Pick<PoolReports, "setError">;
  log: Log;
  metrics: ControllerMetrics;
}

/** Keeps a NodePool and a MachineClass in the tenant for each pool. Karpenter launches only on a class that is Ready. */
export class PoolController {
  private readonly controller: Controller;

  constructor(private readonly deps: Dependencies) {
    const { settings, configured, removed, reports, log, metrics } = deps;
    const reconcile = async (name: string): Promise<ReconcileResult | void> => {
      const pool = settings.pools.get(name);
      if (!pool) return removed.reconcile(name);
      try {
        const result = await configured.reconcile(pool);
        reports.setError(name, undefined);
        return result;
      } catch (error) {
        reports.setError(name, error);
        throw error;
      }
    };
    this.controller = new Controller({ name: "pools", log, metrics, resyncMs: 30_000, reconcile });
  }

  enqueueAll(): void {
    this.enqueueSoon([...this.deps.settings.pools.keys()]);
  }

  run(signal: AbortSignal): Promise<void> {
    const { pools } = this.deps.settings;
    const { classes, nodePools, nodeClaims, claims, providers, ledgers } = this.deps.informers;
    const listPoolNames = (providerName: string): string[] =>
      [...pools.values()].flatMap(({ name, provider }) => (provider === providerName ? name : []));
    this.enqueueAll();
    return this.controller
      .watch(classes)
      .watch(nodePools, ({ metadata, spec }) => this.enqueueSoon([metadata.name, spec.template.spec.nodeClassRef.name]))
      .watch(nodeClaims, ({ spec }) => this.enqueueSoon([spec.nodeClassRef.name]))
      .watch(claims, ({ spec }) => this.enqueueSoon([spec.pool]))
      .watch(providers, ({ metadata }) => this.enqueueSoon(listPoolNames(metadata.name)))
      .watch(ledgers, () => this.enqueueSoon([...pools.keys()]))
      .run(signal);
  }

  /** Returns no keys, because a watch would enqueue those at once. */
  private enqueueSoon(names: string[]): [] {
    for (const name of names) this.controller.enqueue(name, DEBOUNCE_MS);
    return [];
  }
}
