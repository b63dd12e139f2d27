// Reads what both clusters know about the pools. A user who may read only the tenant still gets the tenant's half.
import type { Client } from "@nodeyard/kube";
import {
  ConfigMaps,
  MachineClaims,
  MachineClasses,
  Namespaces,
  NodeClaims,
  type NodePool,
  NodeProviders,
  ResourceQuotas,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { fetchHostTime } from "../outages.ts";
import { listPools, REPORTS_SELECTOR } from "../pool-reports.ts";
import { formatList } from "./constraints.ts";
import { buildPoolStates, type PoolState } from "./pool-state.ts";
import type { DaemonSetPod } from "./scheduling/daemon-sets.ts";
import { readDaemonSetPods } from "./scheduling/read-pods.ts";
import type { SkippedChecks } from "./skipped-checks.ts";

export async function readPools(
  { host, tenant, skipped }: { host: Client; tenant: Client; skipped: SkippedChecks },
  nodePools: NodePool[],
): Promise<{ pools: PoolState[]; daemonSets: DaemonSetPod[]; nowMs: number }> {
  const [machineClasses, nodeClaims = [], daemonSets = [], kubeSystem, configMaps, hostTime, providers = []] =
    await Promise.all([
      skipped.attempt("machine classes", listIfServed(tenant, MachineClasses)),
      skipped.attempt("node claims", listIfServed(tenant, NodeClaims)),
      skipped.attempt("DaemonSets", readDaemonSetPods(tenant)),
      skipped.attempt("cluster ID", tenant.get(Namespaces, { name: "kube-system" })),
      skipped.attempt("pool reports", host.list(ConfigMaps, REPORTS_SELECTOR)),
      skipped.attempt("pool reports", fetchHostTime(host)),
      skipped.attempt("providers", listIfServed(host, NodeProviders)),
    ]);
  const [clusterId, reports, nowMs] = [kubeSystem?.metadata.uid, listPools(configMaps ?? []), hostTime ?? Date.now()];
  const own = reports.filter(({ cluster }) => cluster !== undefined && cluster === clusterId);
  if (configMaps && clusterId && own.length === 0)
    skipped.add("node types", "no shim reports on this cluster in the host that --kubeconfig names");
  const crowded = own.filter(({ types, phase }) => !types && phase === "Available").map(({ name }) => name);
  if (crowded.length > 0)
    skipped.add("node types", `the report of ${formatList(crowded)} lists none, as for a pool of over 100`);
  // One shim has one namespace for its claims.
  const scope = { namespace: own[0]?.claimNamespace };
  const hasHitQuota = own.some(({ types }) => types?.some(({ cause }) => cause === "QuotaExceeded"));
  const [claims, quotas = []] = await Promise.all([
    skipped.attempt("machine claims", listIfServed(host, MachineClaims, scope)),
    hasHitQuota ? skipped.attempt("the host's quotas", host.list(ResourceQuotas, scope)) : undefined,
  ]);
  const objects = { nodePools, machineClasses, nodeClaims, clusterId, reports, providers, claims, quotas, nowMs };
  return { pools: buildPoolStates(objects), daemonSets, nowMs };
}
