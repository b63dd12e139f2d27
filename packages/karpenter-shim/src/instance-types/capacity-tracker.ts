import {
  buildUnhealthyCapacity,
  type CapacityLookup,
  createCapacityLookup,
  withSilentProvider,
} from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { type Ledger, readReservations, sumUsage } from "@nodeyard/kube";
import { type ConfigMap, type ResourceList, toKey } from "@nodeyard/types";
import type { Lister } from "../informers.ts";
import type { Settings } from "../settings.ts";
import type { OfferingBackoffs } from "./backoff.ts";
import type { Heartbeats } from "./heartbeats.ts";

interface Dependencies {
  settings: Settings;
  ledger: Pick<Ledger, "problem">;
  ledgers: Lister<ConfigMap>;
  backoffs: Pick<OfferingBackoffs, "getReason" | "remainingMs">;
  heartbeats: Pick<Heartbeats, "getRemainingMs">;
}

/** Each pool's capacity, by the cached ledger, the back-offs and its provider's heartbeat. */
export class CapacityTracker {
  /** By pool name, summed once for each version of the ledger. */
  private readonly usages = new WeakMap<ConfigMap, Map<string, ResourceList>>();

  constructor(private readonly deps: Dependencies) {}

  createLookup(pool: Pool): CapacityLookup {
    const { ledger, backoffs, heartbeats } = this.deps;
    const { problem } = ledger;
    // Nothing is deleted first while no replacement could be reserved.
    if (problem) return () => buildUnhealthyCapacity(problem.reason);
    const getCapacity = createCapacityLookup(pool, this.getUsage(pool), backoffs);
    const isSilent = pool.deleteFirst && heartbeats.getRemainingMs(pool.provider) === 0;
    return isSilent ? withSilentProvider(getCapacity) : getCapacity;
  }

  /** How long until time alone can change the pool's capacity, because a back-off ends or a heartbeat expires. */
  getNextChangeMs(pool: Pool): number | undefined {
    const { backoffs, heartbeats } = this.deps;
    const heartbeatMs = pool.deleteFirst ? heartbeats.getRemainingMs(pool.provider) : 0;
    const soonestMs = Math.min(backoffs.remainingMs ?? Infinity, heartbeatMs || Infinity);
    return soonestMs === Infinity ? undefined : soonestMs;
  }

  private getUsage({ name, limits }: Pool): ResourceList {
    const { ledgers, settings } = this.deps;
    const ledger = Object.keys(limits).length > 0 && ledgers.get(toKey(settings.ledger));
    if (!ledger) return {};
    const byPool = this.usages.get(ledger) ?? new Map<string, ResourceList>();
    const usage = byPool.get(name) ?? sumUsage(readReservations(ledger).values(), name);
    this.usages.set(ledger, byPool.set(name, usage));
    return usage;
  }
}
