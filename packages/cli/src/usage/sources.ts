// Reads what a report is made from. What the user may not read is named, and the rest still gives an answer.
import type { Client } from "@nodeyard/kube";
import {
  type ConfigMap,
  ConfigMaps,
  type MachineClaim,
  MachineClaims,
  type NodeProvider,
  NodeProviders,
  toKey,
  toUnixSeconds,
  USAGE_LABEL,
  USAGE_SELECTOR,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { ignoreForbidden } from "../hosted/find.ts";
import { listPools, type ReportedPool, REPORTS_SELECTOR } from "../pool-reports.ts";

/** What is undefined could not be read. */
export interface Sources {
  /** By the API server's clock. */
  now: number | undefined;
  providers: NodeProvider[] | undefined;
  claims: MachineClaim[] | undefined;
  pools: ReportedPool[] | undefined;
  /** Records and their indexes. */
  configMaps: ConfigMap[];
  /** Set if ConfigMaps were listed only where a provider serves: those of its namespaces that refused too. */
  forbiddenNamespaces?: string[];
  /** The IDs of the machines that the providers know to exist, with or without a claim. */
  ledgerIds: Set<string>;
}

export async function fetchSources(client: Client, needsPools: boolean): Promise<Sources> {
  const [now, providers, claims, reports] = await Promise.all([
    fetchTime(client),
    listIfServed(client, NodeProviders).catch(ignoreForbidden),
    listIfServed(client, MachineClaims).catch(ignoreForbidden),
    needsPools ? client.list(ConfigMaps, REPORTS_SELECTOR).catch(ignoreForbidden) : [],
  ]);
  // After the claims: a machine's end is written before its claim goes, so none can fall between the two reads.
  const records = await listRecords(client, providers ?? []);
  const ledgerIds = await fetchLedgerIds(client, records.configMaps);
  return { now, providers, claims, pools: reports && listPools(reports), ...records, ledgerIds };
}

async function fetchTime(client: Client): Promise<number | undefined> {
  // The user may be allowed only one of the two, and a host may lack the CRD.
  const time = await client
    .fetchServerTime(NodeProviders)
    .catch(() => client.fetchServerTime(ConfigMaps, { labelSelector: USAGE_SELECTOR }))
    .catch(ignoreForbidden);
  return time && toUnixSeconds(time);
}

async function listRecords(
  client: Client,
  providers: NodeProvider[],
): Promise<Pick<Sources, "configMaps" | "forbiddenNamespaces">> {
  const list = (namespace?: string): Promise<ConfigMap[] | undefined> =>
    client.list(ConfigMaps, { namespace, labelSelector: USAGE_SELECTOR, pageSize: 50 }).catch(ignoreForbidden);
  const all = await list();
  if (all) return { configMaps: all };
  const namespaces = [...new Set(providers.flatMap(({ status }) => status?.servedBy ?? []))];
  const lists = await Promise.all(namespaces.map(list));
  return {
    configMaps: lists.flatMap((each) => each ?? []),
    forbiddenNamespaces: namespaces.filter((_, at) => !lists[at]),
  };
}

async function fetchLedgerIds(client: Client, records: ConfigMap[]): Promise<Set<string>> {
  const refs = records.map(({ metadata }) => ({
    namespace: metadata.namespace,
    name: `${metadata.labels?.[USAGE_LABEL]}-ledger`,
  }));
  const distinct = new Map(refs.map((ref) => [toKey(ref), ref]));
  const ledgers = await Promise.all(
    [...distinct.values()].map((ref) => client.get(ConfigMaps, ref).catch(ignoreForbidden)),
  );
  return new Set(ledgers.flatMap((ledger) => Object.keys(ledger?.data ?? {})));
}
