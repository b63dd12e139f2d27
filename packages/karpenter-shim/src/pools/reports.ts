import { isDeepStrictEqual } from "node:util";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { type Client, Controller, type ControllerMetrics, type Log, type ReconcileResult } from "@nodeyard/kube";
import {
  ConfigMaps,
  formatTimestamp,
  getErrorMessage,
  isDeleting,
  isStarting,
  type MachineClaim,
  parsePoolReport,
  POOL_REPORTS_LABEL,
  type PoolFailure,
  type PoolReport,
  PoolReportsAnnotation,
  type ReportedSpare,
  SHIM_HEARTBEAT_MS,
} from "@nodeyard/types";
import type { HostInformers } from "../informers.ts";
import { limitText } from "../limit-text.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import type { TenantOutage } from "../tenant/probe.ts";
import { applyClaimChange, applySuccesses } from "./last-failure.ts";
import { buildReportStatus, type PoolObservation, STARTING } from "./report-status.ts";

const DEBOUNCE_MS = 500;
/** An error that a retry fixes sooner is not reported. */
const ERROR_GRACE_MS = 20_000;

interface Dependencies {
  host: Client;
  settings: Settings;
  claims: HostInformers["claims"];
  log: Log;
  metrics: ControllerMetrics;
}

interface PoolState {
  observation?: PoolObservation;
  spare?: ReportedSpare;
  error?: { message: string; at: number };
  lastFailure?: PoolFailure;
  /** The last report that said more than that the shim was starting. An earlier leader may have written it. */
  previous?: PoolReport;
}

/**
 * Reports each pool on the host, for `nodeyard status` and `explain`, for a whole term and also while there is no tenant.
 * Nothing else depends on it, so it never blocks a pool.
 */
export class PoolReports {
  private readonly states: Map<Pool, PoolState>;
  private readonly controller: Controller;
  private outage?: TenantOutage;
  private conflict?: NotReadyReason;
  private stopWatching?: () => void;

  constructor(private readonly deps: Dependencies) {
    const { settings, log, metrics } = deps;
    this.states = new Map([...settings.pools.values()].map((pool) => [pool, {}]));
    this.controller = new Controller({ name: "pool-reports", log, metrics, reconcile: () => this.save() });
  }

  update(pool: Pool, observation: PoolObservation): void {
    const state = this.getState(pool.name);
    if (isDeepStrictEqual(state.observation, observation)) return;
    state.observation = observation;
    this.saveSoon();
  }

  updateSpare(poolName: string, spare: ReportedSpare | undefined): void {
    const state = this.getState(poolName);
    if (!isDeepStrictEqual(state.spare, spare)) this.saveSoon();
    state.spare = spare;
  }

  getSpare(poolName: string): ReportedSpare | undefined {
    return this.outage ? undefined : this.getState(poolName).spare;
  }

  /** Without an error, the pool was reconciled. A lasting error shows with the next heartbeat. */
  setError(poolName: string, error: unknown): void {
    const state = this.getState(poolName);
    if (state.error && !error) this.saveSoon();
    const at = state.error?.at ?? performance.now();
    state.error = error ? { message: limitText(getErrorMessage(error), 300), at } : undefined;
  }

  setOutage(outage: TenantOutage | undefined): void {
    if (!outage !== !this.outage) this.saveSoon();
    // The errors of that time were the outage's.
    if (this.outage && !outage) for (const state of this.states.values()) state.error = undefined;
    this.outage = outage;
  }

  /** For when no controller runs. What they found is no longer current. */
  reset(conflict?: NotReadyReason): void {
    if (conflict && conflict.message === this.conflict?.message) return;
    for (const state of this.states.values()) state.observation = state.spare = state.error = undefined;
    this.conflict = conflict;
    this.saveSoon();
  }

  async run(signal: AbortSignal): Promise<void> {
    // Also with no pool, so that the reports of removed ones go.
    this.controller.enqueue("all");
    await this.controller.run(signal).finally(() => this.stopWatching?.());
  }

  private getState(name: string): PoolState {
    const pool = this.deps.settings.pools.get(name);
    return (pool && this.states.get(pool)) ?? {};
  }

  private saveSoon(): void {
    this.controller.enqueue("all", DEBOUNCE_MS);
  }

  private async save(): Promise<ReconcileResult> {
    const { host, settings } = this.deps;
    this.stopWatching ??= await this.load();
    const reports = [...this.states].map(([pool, state]) => this.advance(pool, state, Date.now()));
    const metadata = {
      ...settings.poolReports,
      labels: { [POOL_REPORTS_LABEL]: settings.tenant },
      annotations: { [PoolReportsAnnotation.heartbeat]: new Date().toISOString() },
    };
    const data = Object.fromEntries(reports.map((report) => [report.name, JSON.stringify(report)]));
    await host.apply(ConfigMaps, { metadata, data });
    return { afterMs: SHIM_HEARTBEAT_MS };
  }

  /** Takes over the last leader's reports, and then follows the claims. Call the result to stop. */
  private async load(): Promise<() => void> {
    const { host, settings, claims } = this.deps;
    const { data = {} } = (await host.get(ConfigMaps, settings.poolReports)) ?? {};
    for (const [{ name }, state] of this.states) {
      state.previous = parsePoolReport(data[name] ?? "");
      state.lastFailure = state.previous?.lastFailure;
    }
    return claims.onChange(({ before, after }) => after && this.observeClaim(before, after));
  }

  private observeClaim(before: MachineClaim | undefined, after: MachineClaim): void {
    const state = this.getState(after.spec.pool);
    const changed = applyClaimChange(state.lastFailure, { before, after }, Date.now());
    const next = changed && applySuccesses(changed, [after], Date.now());
    if (!isDeepStrictEqual(next, state.lastFailure)) this.saveSoon();
    state.lastFailure = next;
  }

  private advance({ name, provider, quantity, limits }: Pool, state: PoolState, nowMs: number): PoolReport {
    const { tenant, claimNamespace } = this.deps.settings;
    const claims = this.deps.claims.byIndex("pool", name);
    state.lastFailure &&= applySuccesses(state.lastFailure, claims, nowMs);
    const { observation, error, lastFailure, previous } = state;
    const isStuck = error && performance.now() - error.at > ERROR_GRACE_MS;
    const failing = isStuck
      ? { reason: "ReconcileFailed", message: `Its shim cannot set it up in the tenant: ${error.message}` }
      : undefined;
    const hasStartingMachine = claims.some((claim) => isStarting(claim) && !isDeleting(claim));
    const blocker = this.outage ?? this.conflict ?? failing;
    const status = buildReportStatus({ blocker, observation, lastFailure, hasStartingMachine }, nowMs);
    const began = previous?.reason === status.reason ? previous?.since : undefined;
    const since =
      status.phase === "Available" ? undefined : (began ?? status.since ?? formatTimestamp(new Date(nowMs)));
    // Release 0.1 recorded its tenant's cluster nowhere else.
    const cluster = observation?.cluster ?? previous?.cluster;
    const { types, backoffs } = observation ?? previous ?? {};
    const identity = { tenant, cluster, name, provider, claimNamespace, quantity, limits, spare: this.getSpare(name) };
    const report = { ...identity, ...status, since, lastFailure, backoffs, settings: observation?.settings, types };
    if (status.reason !== STARTING || !previous) state.previous = report;
    return report;
  }
}
