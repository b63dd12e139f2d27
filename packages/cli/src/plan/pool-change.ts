// One pool before and after a change, from new values or from what its shim has recorded.
import {
  buildNodePoolTemplate,
  buildPoolTypes,
  type DriftTarget,
  getAnnotation,
  isRemovedPool,
  type NoTypesReason,
  type PoolInstanceTypes,
  type PoolRecord,
  type PoolSettings,
  recordPool,
  resolveKubeletSettings,
  restorePool,
  restoreTypeSources,
  type TypeSources,
} from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { groupBy, type MachineClaim, type NodeProvider, type PoolReport, type Taint } from "@nodeyard/types";
import type { DriftInputs } from "./drift.ts";
import type { EndpointChange } from "./endpoint.ts";
import type { PredictedProvider } from "./providers.ts";
import type { Tenant } from "./tenants.ts";

export interface Providers {
  before: Map<string, NodeProvider>;
  after: Map<string, PredictedProvider>;
}

export interface NewValues {
  settings: PoolSettings;
  /** These two are known only for a hosted cluster. */
  version?: string;
  endpoint?: EndpointChange;
}

interface PoolBefore {
  name: string;
  claims: MachineClaim[];
  report?: PoolReport;
  record?: PoolRecord;
}

export interface ConfiguredPool extends PoolBefore {
  state: "configured";
  pool: Pool;
  noTypes?: NoTypesReason;
  drift: DriftInputs;
  /** What the shim would record, if there are new values. */
  newRecord?: PoolRecord;
}

/** `unlisted`: the values have no list of pools. `unrecorded`: there are no values, and the host has no record. */
export type PoolChange = ConfiguredPool | (PoolBefore & { state: "removed" | "unlisted" | "unrecorded" });

export function listPoolChanges(tenant: Tenant, providers: Providers, values?: NewValues): PoolChange[] {
  const byPool = groupBy(tenant.claims, ({ spec }) => spec.pool);
  const names = new Set([...(values?.settings.pools.keys() ?? []), ...tenant.pools.keys(), ...byPool.keys()]);
  // Every pool of a tenant records the same.
  const target = [...tenant.pools.values()].find(({ record }) => record?.target)?.record?.target ?? {};
  return [...names].sort().map((name) => {
    const before = { name, claims: byPool.get(name) ?? [], ...tenant.pools.get(name) };
    return values ? changeValues(before, providers, values, target) : changeProviders(before, providers);
  });
}

function changeValues(before: PoolBefore, providers: Providers, values: NewValues, current: DriftTarget): PoolChange {
  const { settings, version = current.version, endpoint = "same" } = values;
  const pool = settings.pools.get(before.name);
  if (!pool) return { ...before, state: isRemovedPool(settings, before.name) ? "removed" : "unlisted" };
  const sources = { settings, kubelet: resolveKubeletSettings(settings), getMeasured: () => undefined };
  const change = configure(before, providers, { pool, sources, joinTaints: settings.joinNode.nodeRegistration.taints });
  const publishedEndpoint =
    typeof endpoint === "object" ? endpoint.endpoint : endpoint === "same" ? current.publishedEndpoint : undefined;
  const drift = { ...change.drift, target: { version, publishedEndpoint }, mayGetEndpoint: endpoint === "unknown" };
  return { ...change, drift, newRecord: recordPool(settings, pool) };
}

function changeProviders(before: PoolBefore, providers: Providers): PoolChange {
  const { report, record, claims } = before;
  // A shim reports no pool that it is removing.
  if (!report && claims.some((claim) => getAnnotation(claim, "drift"))) return { ...before, state: "removed" };
  if (!report || !record) return { ...before, state: "unrecorded" };
  const [pool, sources] = [restorePool(record, report, claims), restoreTypeSources(record, report)];
  const change = configure(before, providers, { pool, sources, joinTaints: record.joinTaints });
  if (!record.digests.kubelet) return change;
  const present = buildPoolTypes(pool, providers.before.get(pool.provider), sources);
  const none: PoolInstanceTypes = { pool, types: [], id: "", digest: "" };
  return { ...change, drift: { ...change.drift, comparableTypes: "types" in present ? present : none } };
}

function configure(
  before: PoolBefore,
  providers: Providers,
  { pool, sources, joinTaints }: { pool: Pool; sources: TypeSources; joinTaints: Taint[] },
): ConfiguredPool {
  const { report, record } = before;
  const predicted = providers.after.get(pool.provider);
  const result = buildPoolTypes(pool, predicted?.provider, sources);
  const drift: DriftInputs = {
    currentNodePool: report && record && buildNodePoolTemplate(restorePool(record, report, []), record.joinTaints),
    nodePool: buildNodePoolTemplate(pool, joinTaints),
    poolTypes: "types" in result ? result : undefined,
    predictions: predicted?.types ?? new Map<string, never>(),
    target: record?.target ?? {},
  };
  return { ...before, state: "configured", pool, drift, noTypes: "reason" in result ? result : undefined };
}
