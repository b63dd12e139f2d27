import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { GaugeReader, Metrics } from "@nodeyard/service";
import { groupBy, MACHINE_STAGES, type MachineClaim, type NodeProvider, PROVIDER_HEARTBEAT_MS } from "@nodeyard/types";
import type { ClaimLister, Lister } from "../informers.ts";
import type { OfferingBackoffs } from "../instance-types/backoff.ts";
import type { InstanceTypeResolver } from "../instance-types/resolver.ts";
import type { PoolReports } from "../pools/reports.ts";
import type { Settings } from "../settings.ts";
import {
  computeEvacuationAgeSeconds,
  computeStageAgeSeconds,
  countBlockedDrains,
  countFailingJoins,
  DRAIN_BLOCKER_REASONS,
  getStage,
} from "./pool-state.ts";

const PROVIDER_DOWN_MS = 3 * PROVIDER_HEARTBEAT_MS;

/** The state of each pool, read from the caches at each scrape. Only the leader reports it, so replicas can be summed. */
export class PoolGauges {
  private readonly pools: Pool[];
  private readonly gauges;

  constructor(metrics: Metrics, settings: Pick<Settings, "pools">) {
    this.pools = [...settings.pools.values()];
    const byPool = { pool: [...settings.pools.keys()] };
    const withSpare = { pool: this.pools.flatMap(({ name, spare }) => (spare ? name : [])) };
    const byStage = { ...byPool, stage: MACHINE_STAGES };
    const byReason = { ...byPool, reason: DRAIN_BLOCKER_REASONS };
    this.gauges = {
      machines: metrics.liveGauge("pool_machines", "Machines in each stage.", byStage),
      stageAge: metrics.liveGauge("pool_stage_age_seconds", "The longest time of a machine in each stage.", byStage),
      blockedDrains: metrics.liveGauge("pool_blocked_drains", "Nodes whose drain a pod holds up.", byReason),
      evacuationAge: metrics.liveGauge("pool_evacuation_age_seconds", "The longest wait of a host's drain.", byPool),
      failingJoins: metrics.liveGauge("pool_failing_joins", "Machines whose join script reports a failure.", byPool),
      providerDown: metrics.liveGauge("pool_provider_down", "1 while the pool's provider has no heartbeat.", byPool),
      backoffs: metrics.liveGauge("pool_backoff_types", "Node types that are in back-off in a zone.", byPool),
      spareWanted: metrics.liveGauge("pool_spare_wanted", "Spare nodes or pods that the pool should have.", withSpare),
      spareReady: metrics.liveGauge("pool_spare_ready", "Spare nodes or pods that are ready.", withSpare),
    };
    const timeouts = metrics.gauge("pool_stage_timeout_seconds", "When the shim gives up a machine in each stage.", {
      pool: [],
      stage: [],
    });
    for (const { name: pool, joinTimeout, initTimeout } of this.pools) {
      for (const [stage, ms] of Object.entries({ Building: joinTimeout, Booting: joinTimeout, Joined: initTimeout }))
        timeouts.set({ pool, stage }, ms / 1000);
    }
  }

  /** For a term. These need only the host, so they go on while the tenant cannot be reached. */
  followHost(
    { claims, providers }: { claims: ClaimLister; providers: Lister<NodeProvider> & { hasSynced: boolean } },
    signal: AbortSignal,
  ): void {
    const { machines, stageAge, blockedDrains, evacuationAge, failingJoins, providerDown } = this.gauges;
    // By the claims, because a pool that has left the config keeps its machines for a while.
    const listPools = (): [string, MachineClaim[]][] => [...groupBy(claims.list(), ({ spec }) => spec.pool)];
    const readPools =
      (measure: (own: MachineClaim[], now: number) => number): GaugeReader<"pool"> =>
      () =>
        listPools().map(([pool, own]) => [{ pool }, measure(own, Date.now())]);
    const readStages =
      (measure: (own: MachineClaim[], now: number) => number): GaugeReader<"pool" | "stage"> =>
      () =>
        listPools().flatMap(([pool, all]) =>
          [...groupBy(all, getStage)].map(([stage, own]) => [{ pool, stage }, measure(own, Date.now())] as const),
        );
    const readBlockedDrains: GaugeReader<"pool" | "reason"> = () =>
      listPools().flatMap(([pool, own]) =>
        DRAIN_BLOCKER_REASONS.map((reason) => [{ pool, reason }, countBlockedDrains(own, reason)] as const),
      );
    const isDown = ({ provider }: Pool): boolean =>
      providers.hasSynced &&
      !(Date.now() - Date.parse(providers.get(provider)?.status?.heartbeatTime ?? "") < PROVIDER_DOWN_MS);

    machines.follow(
      readStages((own) => own.length),
      signal,
    );
    stageAge.follow(readStages(computeStageAgeSeconds), signal);
    blockedDrains.follow(readBlockedDrains, signal);
    evacuationAge.follow(readPools(computeEvacuationAgeSeconds), signal);
    failingJoins.follow(readPools(countFailingJoins), signal);
    providerDown.follow(() => this.pools.map((pool) => [{ pool: pool.name }, Number(isDown(pool))]), signal);
  }

  followSpare(reports: Pick<PoolReports, "getSpare">, signal: AbortSignal): void {
    const pools = this.pools.filter(({ spare }) => spare);
    const { spareWanted, spareReady } = this.gauges;
    spareWanted.follow(() => pools.map(({ name, spare }) => [{ pool: name }, spare?.count ?? 0]), signal);
    spareReady.follow(() => pools.map(({ name }) => [{ pool: name }, reports.getSpare(name)?.ready ?? 0]), signal);
  }

  /** For a session with the tenant. */
  followBackoffs(
    resolver: Pick<InstanceTypeResolver, "findPoolTypes">,
    backoffs: Pick<OfferingBackoffs, "getReason">,
    signal: AbortSignal,
  ): void {
    const count = ({ name, provider }: Pool): number =>
      (resolver.findPoolTypes(name)?.types ?? []).filter(({ name: type, zones }) =>
        zones.some((zone) => backoffs.getReason({ provider, type, zone })),
      ).length;
    this.gauges.backoffs.follow(() => this.pools.map((pool) => [{ pool: pool.name }, count(pool)]), signal);
  }
}
