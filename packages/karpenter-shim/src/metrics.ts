import type { Metrics } from "@nodeyard/service";
import type { CloudProvider } from "./bridge/protocol.ts";
import { KarpenterScraper } from "./bridge/scrape.ts";
import { PoolGauges } from "./metrics/pool-gauges.ts";
import { STARTUP_BUCKETS, STARTUP_STAGES } from "./metrics/startup-stages.ts";
import type { Settings } from "./settings.ts";

export interface ShimMetrics {
  callSeconds: ReturnType<Metrics["histogram"]>;
  karpenterExits: ReturnType<Metrics["counter"]>;
  blocked: ReturnType<Metrics["gauge"]>;
  machinesTotal: ReturnType<Metrics["counter"]>;
  startupSeconds: ReturnType<Metrics["histogram"]>;
  pools: PoolGauges;
  karpenter: KarpenterScraper;
}

const METHODS: (keyof CloudProvider)[] = [
  "Settings",
  "GetInstanceTypes",
  "Create",
  "Get",
  "List",
  "Delete",
  "IsDrifted",
];
const OUTCOMES = ["Claimed", "Refused", "Failed", "JoinTimeout", "InitTimeout", "Evacuated", "Interrupted"];
const BLOCKED_REASONS = [
  "OtherOwner",
  "OtherCluster",
  "TenantRenamed",
  "TenantUnreachable",
  "KarpenterCrashing",
  "KarpenterNotStarted",
];

/** Every label value here comes from the host. The tenant's text is only in Karpenter's own metrics. */
export function createShimMetrics(metrics: Metrics, settings: Settings): ShimMetrics {
  const pool = [...settings.pools.keys()];
  return {
    callSeconds: metrics.histogram<string>("karpenter_call_seconds", "Time to answer Karpenter.", { method: METHODS }),
    karpenterExits: metrics.counter<string>("karpenter_exits_total", "Times that Karpenter exited by itself."),
    blocked: metrics.gauge<string>("shim_blocked", "1 while the shim adds and removes no nodes.", {
      reason: BLOCKED_REASONS,
    }),
    machinesTotal: metrics.counter<string>("machines_total", "Machines that were claimed, refused or given up.", {
      pool,
      outcome: OUTCOMES,
    }),
    startupSeconds: metrics.histogram<string>(
      "node_startup_seconds",
      "Time from a pending pod to a Ready node, by stage.",
      { pool, stage: STARTUP_STAGES },
      STARTUP_BUCKETS,
    ),
    pools: new PoolGauges(metrics, settings),
    karpenter: new KarpenterScraper(metrics),
  };
}
