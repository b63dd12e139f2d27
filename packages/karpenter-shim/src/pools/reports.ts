import { type CapacityLookup, formatCause, type MachineType } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { type Client, Controller, type ControllerMetrics, type Log } from "@nodeyard/kube";
import { ConfigMaps, POOL_REPORTS_LABEL, type PoolReport, type ReportedType, type StatusUpdate } from "@nodeyard/types";
import type { JoinCheck } from "../join/join-check.ts";
import type { Settings } from "../settings.ts";

const MAX_TYPES = 100;
const DEBOUNCE_MS = 500;

interface Dependencies {
  host: Client;
  settings: Settings;
  joinCheck: Pick<JoinCheck, "target">;
  log: Log;
  metrics: ControllerMetrics;
}

/** Reports each pool on the host, for `nodeyard status` and `explain`. Nothing else depends on it, so it never blocks a pool. */
export class PoolReports {
  private readonly data: Record<string, string> = {};
  private readonly controller: Controller;

  constructor(private readonly deps: Dependencies) {
    const { host, settings, log, metrics } = deps;
    const reconcile = (): Promise<void> => saveReports(host, settings, this.data);
    this.controller = new Controller({ name: "pool-reports", log, metrics, reconcile });
  }

  update(pool: Pool, status: StatusUpdate, types: MachineType[], getCapacity: CapacityLookup): void {
    const { settings, joinCheck } = this.deps;
    const report = buildReport(settings, pool, status, joinCheck.target?.cluster);
    const text = JSON.stringify({ ...report, types: buildReportedTypes(types, getCapacity) });
    if (this.data[pool.name] === text) return;
    this.data[pool.name] = text;
    this.controller.enqueue("all", DEBOUNCE_MS);
  }

  run(signal: AbortSignal): Promise<void> {
    // Also with no pool, so that the reports of removed ones go.
    this.controller.enqueue("all", DEBOUNCE_MS);
    return this.controller.run(signal);
  }
}

/** A type has a cause only if it is unavailable in every zone. */
export function buildReportedTypes(types: MachineType[], getCapacity: CapacityLookup): ReportedType[] | undefined {
  if (types.length === 0 || types.length > MAX_TYPES) return undefined;
  return types.map((type) => {
    const causes = type.zones.map((zone) => getCapacity(type, zone).cause);
    const cause = causes.every(Boolean) ? causes[0] : undefined;
    const { name, allocatable, labels } = type;
    return {
      name,
      allocatable,
      labels: Object.fromEntries(labels),
      cause: cause && formatCause(cause),
      limit: cause?.limit,
    };
  });
}

/** For a shim that serves none of its pools. */
export function reportAllFailed(host: Client, settings: Settings, message: string): Promise<void> {
  const entries = [...settings.pools.values()].map((pool): [string, string] => [
    pool.name,
    JSON.stringify(buildReport(settings, pool, { phase: "Failed", message })),
  ]);
  return saveReports(host, settings, Object.fromEntries(entries));
}

function buildReport(
  { tenant, claimNamespace }: Settings,
  { name, provider, quantity, limits }: Pool,
  { phase, message }: Pick<StatusUpdate, "phase" | "message">,
  cluster?: string,
): PoolReport {
  return { tenant, cluster, name, provider, claimNamespace, quantity, limits, phase, message };
}

async function saveReports(host: Client, settings: Settings, data: Record<string, string>): Promise<void> {
  const metadata = { ...settings.poolReports, labels: { [POOL_REPORTS_LABEL]: settings.tenant } };
  await host.apply(ConfigMaps, { metadata, data });
}
