// A host for the unit tests: tenants whose reports and claims are what their shims would have written.
import { buildPublishedType } from "@nodeyard/auto-nodes/node-types";
import {
  buildNodePoolTemplate,
  buildPoolTypes,
  computeTemplateDigests,
  recordPool,
  resolveKubeletSettings,
} from "@nodeyard/auto-nodes/pools";
import {
  ClaimAnnotation,
  type ConfigMap,
  type MachineClaim,
  type NodeProvider,
  POOL_REPORTS_LABEL,
  PoolReportsAnnotation,
} from "@nodeyard/types";
import { buildPlan } from "./build-plan.ts";
import type { HostObjects } from "./host.ts";
import { predictOffers } from "./offers.ts";
import type { Plan } from "./plan.ts";
import { listTenants, selectTenant } from "./tenants.ts";
import { resolveShimSettings, type Values } from "./values.ts";

export const NOW = Date.parse("2026-06-01T12:00:00Z");
export const SMALL = { name: "small", resources: { cpu: 2, memory: "4Gi" }, cost: 0.1 };
export const LARGE = { name: "large", resources: { cpu: 8, memory: "16Gi" }, cost: 0.4 };
const TARGET = { version: "v1.34.3", publishedEndpoint: "a:443" };

export function buildCloud(
  nodeTypes: (typeof SMALL | object)[] = [SMALL, LARGE],
  nodeTemplate: object = { inline: "1" },
): NodeProvider {
  return {
    metadata: { name: "cloud" },
    spec: { terraform: { nodeTemplate, nodeTypes: nodeTypes as (typeof SMALL)[] } },
  };
}

/** A pool with a `quantity` is static. */
export function buildValues(pools: Record<string, object>, privateNodes: object = {}): Values {
  const all = Object.entries(pools).map(([name, pool]) => ({ name, ...pool }));
  const [fixed, dynamic] = [true, false].map((isStatic) => all.filter((pool) => "quantity" in pool === isStatic));
  return { privateNodes: { ...privateNodes, autoNodes: [{ provider: "cloud", static: fixed, dynamic }] } };
}

export type Annotations = Partial<Record<keyof typeof ClaimAnnotation, string | undefined>>;

export class FakeHost implements HostObjects {
  providers: NodeProvider[] = [];
  reports: ConfigMap[] = [];
  clusters: ConfigMap[] = [];
  claims: MachineClaim[] = [];
  nowMs = NOW;

  constructor(provider = buildCloud()) {
    this.publish(provider);
  }

  publish(provider: NodeProvider): void {
    const count = (name: string): number => this.claims.filter(({ spec }) => spec.typeRef === name).length;
    const nodeTypes = predictOffers(provider).map(({ offer }) =>
      buildPublishedType(provider, offer, count(offer.name)),
    );
    this.providers = [
      { ...provider, status: { nodeTypes, servedBy: "nodeyard", heartbeatTime: new Date(NOW).toISOString() } },
    ];
  }

  /** `machines` has the type of each machine of each pool. It replaces the tenant's report, and keeps its machines. */
  install(values: Values, machines: Record<string, string[]> = {}, tenant = "team"): this {
    const settings = resolveShimSettings(values, `${tenant}-machines`);
    const { claimNamespace } = settings;
    const data: Record<string, string> = {};
    for (const pool of settings.pools.values()) {
      const { name, provider, quantity, limits } = pool;
      const report = { tenant, name, provider, claimNamespace, quantity, limits, phase: "Available", message: "" };
      data[name] = JSON.stringify({ ...report, settings: recordPool(settings, pool, TARGET) });
      const sources = { settings, kubelet: resolveKubeletSettings(settings), getMeasured: () => undefined };
      const poolTypes = buildPoolTypes(pool, this.providers[0], sources);
      for (const typeRef of machines[name] ?? []) {
        const type = "types" in poolTypes ? poolTypes.types.find((each) => each.name === typeRef) : undefined;
        const metadata = { namespace: claimNamespace, name: `${name}-${this.claims.length}` };
        const spec = {
          providerRef: provider,
          typeRef,
          tenant,
          pool: name,
          properties: pool.properties,
          capacityType: type?.capacityType,
        };
        this.claims.push({ metadata, spec: { ...spec, joinSecretRef: metadata }, status: { cost: type?.cost } });
        this.annotate(-1, {
          nodeClaim: metadata.name,
          capacity: JSON.stringify(type?.charge),
          shape: type?.shape,
          templateHash: type?.templateHash,
          version: TARGET.version,
          endpoint: TARGET.publishedEndpoint,
          nodePoolTemplate: computeTemplateDigests(
            buildNodePoolTemplate(pool, settings.joinNode.nodeRegistration.taints),
          ),
        });
      }
    }
    const annotations = { [PoolReportsAnnotation.heartbeat]: new Date(NOW).toISOString() };
    const metadata = { namespace: tenant, name: "pools", labels: { [POOL_REPORTS_LABEL]: tenant }, annotations };
    this.reports = [...this.reports.filter((each) => each.metadata.namespace !== tenant), { metadata, data }];
    for (const provider of this.providers) this.publish(provider);
    return this;
  }

  annotate(index: number, annotations: Annotations): this {
    const named = Object.entries(annotations).map(([key, value]): unknown[] => [
      ClaimAnnotation[key as "drift"],
      value,
    ]);
    const { metadata = { annotations: {} } } = this.claims.at(index) ?? {};
    Object.assign((metadata.annotations ??= {}), Object.fromEntries(named));
    return this;
  }

  /** The values are for the tenant `team`. */
  plan({ values, provider, version }: { values?: Values; provider?: NodeProvider; version?: string }): Plan {
    const tenants = listTenants(this);
    const target = values && {
      tenant: selectTenant(tenants, { name: "team", defaultNamespace: "default" }),
      values: { settings: resolveShimSettings(values, "team-machines"), version },
      notes: [],
    };
    return buildPlan(this, tenants, { providers: provider ? [provider] : [], target });
  }
}

/** A line for each machine that has a reason, and for each addition. */
export function listRows({ tenants }: Plan): string[] {
  return tenants
    .flatMap(({ pools }) => pools)
    .flatMap(({ name, machines, additions }) =>
      [
        ...machines
          .filter(({ reason }) => reason)
          .map((each) => [each.action, each.reason, each.newType, each.blockedBy?.reason]),
        ...additions.map((each) => ["add", each.count, each.type, each.blockedBy?.reason]),
      ].map((words) => [`${name}:`, ...words].filter(Boolean).join(" ")),
    );
}
