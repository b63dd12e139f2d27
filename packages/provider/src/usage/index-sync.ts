// The index says since when a provider has recorded, and for which tenants, so that a lost record is noticed.
import {
  type ConfigMap,
  getUsageRecordName,
  parseUsageRecord,
  type UsageGap,
  type UsageIndex,
  type UsageRecord,
  type UsageTenant,
} from "@nodeyard/types";
import { getMonthStart, RETENTION_MONTHS } from "./compaction.ts";
import { addGap } from "./sightings.ts";
import type { UsageStore } from "./store.ts";

export function isEmpty({ machines, totals, gaps }: UsageRecord): boolean {
  return machines.length + totals.length + gaps.length === 0;
}

/** Lists the tenants that have a record, and deletes the records in which everything has expired. */
export async function syncIndex(
  store: UsageStore,
  { kinds, gap, now }: { kinds: string[]; gap?: UsageGap; now: number },
): Promise<UsageIndex> {
  const { stored, index } = await store.getIndex();
  const tenants = new Map(index?.tenants.map((tenant) => [getUsageRecordName(store.service, tenant), tenant]));
  const expired: ConfigMap[] = [];
  let earliest = now;
  for await (const configMap of store.listRecords()) {
    const record = parseUsageRecord(configMap);
    if (!record) continue;
    const tenant: UsageTenant = { namespace: record.namespace, tenant: record.tenant };
    tenants.set(configMap.metadata.name, tenant);
    earliest = record.machines.reduce((time, { start }) => Math.min(time, start), earliest);
    if (isEmpty(record)) expired.push(configMap);
  }
  for (const { metadata } of expired) tenants.delete(metadata.name);

  const keepSince = getMonthStart(now, RETENTION_MONTHS);
  // Records without an index: some of them may have been lost with it.
  const lost: UsageGap[] = [{ from: earliest, to: now, reason: "RecordLost" }];
  const gaps = [...(index ? [] : lost), ...(gap ? [gap] : [])].reduce(addGap, index?.gaps ?? []);
  const next: UsageIndex = {
    version: 1,
    since: Math.max(index?.since ?? earliest, keepSince),
    kinds,
    tenants: [...tenants.values()],
    gaps: gaps.filter(({ to }) => to > keepSince),
  };
  await store.save(store.indexName, stored, next);
  // Only now, or they would look lost.
  for (const configMap of expired) await store.delete(configMap);
  return next;
}
