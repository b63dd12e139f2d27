// What the shims of one namespace have stored on the host. A shim's ConfigMaps are named after its tenant.name, so
// those of an earlier name can only be found by a list.
import { type Client, fetchClusterId } from "@nodeyard/kube";
import { formatShortList } from "@nodeyard/service";
import { type ConfigMap, ConfigMaps, parseProviderId, type PoolReport } from "@nodeyard/types";
import type { Settings } from "../settings.ts";
import type { OwnershipConflict, ShimId } from "./owner.ts";

export interface ShimRecord {
  host?: string;
  /** The tenant cluster that it served last. */
  cluster?: string;
  /** Its Helm release. */
  release?: string;
  /** The claims in its ledger. */
  machines: string[];
}

/** By tenant.name. */
export type ShimRecords = Map<string, ShimRecord>;

const NAME = /^karpenter-shim-([a-z0-9-]+)-(identity|ledger|pools)$/;
const RELEASE_LABEL = "app.kubernetes.io/instance";

export async function readRecords(host: Client, { identity: { namespace } }: Settings): Promise<ShimRecords> {
  const configMaps: ConfigMap[] = [];
  for await (const { items } of host.listPages(ConfigMaps, { namespace, pageSize: 50 })) {
    configMaps.push(...items.filter(({ metadata }) => NAME.test(metadata.name)));
  }
  return parseRecords(configMaps);
}

export function parseRecords(configMaps: ConfigMap[]): ShimRecords {
  const byName = new Map(configMaps.map((each) => [each.metadata.name, each]));
  const tenants = new Set(configMaps.flatMap(({ metadata }) => NAME.exec(metadata.name)?.[1] ?? []));
  const parse = (tenant: string): ShimRecord => {
    const [identity, ledger, pools] = ["identity", "ledger", "pools"].map((kind) =>
      byName.get(`karpenter-shim-${tenant}-${kind}`),
    );
    return {
      host: identity?.data?.host,
      cluster: identity?.data?.cluster ?? findReportedCluster(pools),
      release: pools?.metadata.labels?.[RELEASE_LABEL] ?? identity?.data?.release,
      machines: Object.keys(ledger?.data ?? {}),
    };
  };
  return new Map([...tenants].map((tenant) => [tenant, parse(tenant)]));
}

/** The only record that release 0.1 kept of the cluster that it served. */
function findReportedCluster(pools: ConfigMap | undefined): string | undefined {
  try {
    const reports = Object.values(pools?.data ?? {}).map((text) => JSON.parse(text) as PoolReport);
    return reports.find(({ cluster }) => cluster)?.cluster;
  } catch {
    return undefined;
  }
}

/** The stored ID outlasts a restore that gives the host new UIDs, and the host's UID outlasts a deleted ConfigMap. */
export async function identifyShim(host: Client, settings: Settings, records: ShimRecords): Promise<ShimId> {
  const { tenant, identity } = settings;
  const [stored] = [tenant, ...findFormerNames(records, tenant)].flatMap((name) => records.get(name)?.host ?? []);
  return { namespace: identity.namespace, tenant, host: stored ?? (await fetchClusterId(host)) };
}

export function findFormerNames(records: ShimRecords, tenant: string): string[] {
  const release = records.get(tenant)?.release;
  return [...records].flatMap(([name, record]) =>
    release && name !== tenant && record.release === release ? name : [],
  );
}

/**
 * Machines that were claimed under an earlier tenant.name, which nothing would delete. Other shims may share the
 * namespace: the Helm release tells them apart, and where that is not known, the tenant does.
 */
export function findRenamed(
  records: ShimRecords,
  name: string,
  tenant: { cluster?: string; providerIds: string[] } = { providerIds: [] },
): OwnershipConflict | undefined {
  const release = records.get(name)?.release;
  const inTenant = new Set(tenant.providerIds.map((id) => parseProviderId(id)?.name));
  for (const [former, record] of records) {
    if (former === name || record.machines.length === 0) continue;
    const isSameShim =
      release && record.release
        ? release === record.release
        : (tenant.cluster && record.cluster === tenant.cluster) || record.machines.some((each) => inTenant.has(each));
    if (!isSameShim) continue;
    const message = `tenant.name is ${name}, and the tenant has machines under the name ${former}: ${formatShortList(record.machines)}. Set it back until they are gone. If their claims were deleted by hand, delete the ConfigMap karpenter-shim-${former}-ledger.`;
    return { reason: "TenantRenamed", message };
  }
  return undefined;
}
