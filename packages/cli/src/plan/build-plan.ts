// Puts a plan together from the host's objects, the changed NodeProviders and one tenant's new values.
import type { NodeProvider } from "@nodeyard/types";
import { findPoolOutage, findProviderOutage, findShimOutage, type Outage } from "../outages.ts";
import { addCostChanges } from "./cost.ts";
import type { HostObjects } from "./host.ts";
import { Launches } from "./launches.ts";
import type { Note, Plan, TenantPlan } from "./plan.ts";
import { listPoolChanges, type NewValues, type PoolChange, type Providers } from "./pool-change.ts";
import { planPools } from "./pools.ts";
import { predictProvider } from "./providers.ts";
import type { Tenant } from "./tenants.ts";

export interface Change {
  providers: NodeProvider[];
  target?: { tenant: Tenant; values: NewValues; notes: Note[] };
}

export function buildPlan(host: HostObjects, tenants: Tenant[], { providers: changed, target }: Change): Plan {
  const providers = predictProviders(host, changed);
  const names = new Set(changed.map(({ metadata }) => metadata.name));
  const isAffected = ({ report, claims }: PoolChange): boolean =>
    names.has(report?.provider ?? "") || claims.some(({ spec }) => names.has(spec.providerRef));
  const others = tenants
    .filter((tenant) => tenant !== target?.tenant && names.size > 0)
    .map((tenant) => ({ tenant, changes: listPoolChanges(tenant, providers).filter(isAffected), notes: [] }))
    .filter(({ changes }) => changes.length > 0);
  const own = target ? [{ ...target, changes: listPoolChanges(target.tenant, providers, target.values) }] : [];

  const launches = new Launches();
  const plans = [...own, ...others].map(({ tenant, changes, notes }): TenantPlan => {
    const outage = findOutage(tenant, host.nowMs);
    // Without a target, the shim does not know the tenant's version or endpoint, and finds no drift.
    const isCurrent = !outage && [...tenant.pools.values()].some(({ record }) => record?.target);
    const pools = planPools(changes, { providers, launches, isCurrent });
    return {
      name: tenant.name,
      namespace: tenant.namespace,
      isInstalled: tenant.namespace !== undefined,
      pools,
      cost: addCostChanges(pools),
      notes: [...(outage ? [describeOutage(outage)] : []), ...notes],
    };
  });
  for (const pool of target?.values.settings.pools.values() ?? []) names.add(pool.provider);
  return { tenants: plans, cost: addCostChanges(plans), notes: listHostNotes(host, names) };
}

function predictProviders({ providers, claims }: HostObjects, changed: NodeProvider[]): Providers {
  const before = new Map(providers.map((provider) => [provider.metadata.name, provider]));
  const after: Providers["after"] = new Map(
    [...before].map(([name, provider]) => [name, { provider, types: new Map() }]),
  );
  for (const wanted of changed) {
    const { name } = wanted.metadata;
    after.set(name, predictProvider(wanted, before.get(name), claims));
  }
  return { before, after };
}

function findOutage({ shim, pools }: Tenant, nowMs: number): Outage | undefined {
  if (!shim) return undefined;
  const reported = [...pools.values()].map(({ report }) =>
    findPoolOutage({ ...report, shim }, { providers: [], nowMs }),
  );
  return findShimOutage(shim, nowMs) ?? reported.find(Boolean);
}

function describeOutage({ reason, message, since, fix }: Outage): Note {
  return { reason, message: `${message} ${since ? `That has been so since ${since}. ` : ""}${fix}` };
}

function listHostNotes({ providers, nowMs, onlyNamespace }: HostObjects, used: Set<string>): Note[] {
  const outages = providers
    .filter(({ metadata }) => used.has(metadata.name))
    .flatMap((provider) => findProviderOutage(provider, nowMs) ?? []);
  const message = `You may not list ConfigMaps and MachineClaims in all namespaces, so only the tenants in ${onlyNamespace} were checked.`;
  return [...outages.map(describeOutage), ...(onlyNamespace ? [{ reason: "Forbidden", message }] : [])];
}
