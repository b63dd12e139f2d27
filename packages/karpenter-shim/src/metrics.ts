import type { Metrics } from "@nodeyard/service";

export interface ShimMetrics {
  callSeconds: ReturnType<Metrics["histogram"]>;
  karpenterExits: ReturnType<Metrics["counter"]>;
  blocked: ReturnType<Metrics["gauge"]>;
  machinesTotal: ReturnType<Metrics["counter"]>;
}

export function createShimMetrics(metrics: Metrics): ShimMetrics {
  return {
    callSeconds: metrics.histogram<string>("karpenter_call_seconds", "Time to answer Karpenter.", ["method"]),
    karpenterExits: metrics.counter<string>("karpenter_exits_total", "Times that Karpenter exited by itself."),
    blocked: metrics.gauge<string>("shim_blocked", "1 while the shim adds and removes no nodes.", ["reason"]),
    machinesTotal: metrics.counter<string>("machines_total", "Machines that were claimed, refused or given up.", [
      "pool",
      "outcome",
    ]),
  };
}
