import type { Pool } from "@nodeyard/config/karpenter-shim";
import { type Client, Controller } from "@nodeyard/kube";
import { ConfigMaps, POOL_REPORTS_LABEL, type PoolReport, type StatusUpdate } from "@nodeyard/types";
import type { Context } from "../informers.ts";
import type { CapacityLookup } from "../instance-types/capacity.ts";
import type { MachineType } from "../instance-types/machine-type.ts";
import type { Settings } from "../settings.ts";

const MAX_TYPES = 100;
const DEBOUNCE_MS = 500;

/** Tells the host of each pool, for `nodeyard status` and `explain`. Nothing else depends on it, so it never holds up a pool. */
export class PoolReports {
  private readonly data: Record<string, string> = {};
  private readonly controller: Controller;

  constructor(private readonly context: Context) {
    const { host, settings, log, metrics } = context;
    const reconcile = (): Promise<void> => saveReports(host, settings, this.data);
    this.controller = new Controller({ name: "pool-reports", log, metrics, reconcile });
  }

  note(pool: Pool, { phase, message }: StatusUpdate, types: MachineType[], rooms: CapacityLookup): void {
    const { tenant, claimNamespace } = this.context.settings;
    const target = this.context.joinCheck.result;
    const cluster = target && "cluster" in target ? target.cluster : undefined;
    const { name, provider, quantity, limits } = pool;
    const report: PoolReport = { tenant, cluster, name, provider, claimNamespace, quantity, limits, phase, message };
    if (types.length > 0 && types.length <= MAX_TYPES) {
      report.types = types.map((type) => {
        const causes = type.zones.map((zone) => rooms(type, zone).cause);
        const cause = causes.every(Boolean) ? causes[0] : undefined;
        return { name: type.name, allocatable: type.allocatable, labels: Object.fromEntries(type.labels), cause };
      });
    }
    const text = JSON.stringify(report);
    if (this.data[name] === text) return;
    this.data[name] = text;
    this.controller.enqueue("all", DEBOUNCE_MS);
  }

  run(signal: AbortSignal): Promise<void> {
    // Also with no pool, so that the reports of removed ones go.
    this.controller.enqueue("all", DEBOUNCE_MS);
    return this.controller.run(signal);
  }
}

/** For a shim that serves none of its pools. */
export function reportAllFailed(host: Client, settings: Settings, message: string): Promise<void> {
  const { tenant, claimNamespace, pools } = settings;
  const entries = [...pools.values()].map(({ name, provider, quantity, limits }): [string, string] => {
    const report: PoolReport = { tenant, name, provider, claimNamespace, quantity, limits, phase: "Failed", message };
    return [name, JSON.stringify(report)];
  });
  return saveReports(host, settings, Object.fromEntries(entries));
}

async function saveReports(host: Client, settings: Settings, data: Record<string, string>): Promise<void> {
  const metadata = { ...settings.poolReports, labels: { [POOL_REPORTS_LABEL]: settings.tenant } };
  await host.apply(ConfigMaps, { metadata, data });
}
