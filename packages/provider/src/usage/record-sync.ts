import {
  createUsageRecord,
  parseUsageRecord,
  toUnixSeconds,
  type UsageGap,
  type UsageRecord,
  type UsageTenant,
  type ConfigMap,
} from "@nodeyard/types";
import { compactRecord, type CompactionOptions } from "./compaction.ts";
import { isEmpty } from "./index-sync.ts";
import { addGap, applySightings, markMissing, type Sighting } from "./sightings.ts";
import { parseStored, type UsageStore } from "./store.ts";

/** Between the API server and the provider. */
const MAX_CLOCK_SKEW = 60;

export interface RecordUpdate extends CompactionOptions {
  tenant: UsageTenant;
  sightings: Sighting[];
  gaps: UsageGap[];
  /** What this leader last found or wrote. */
  revision?: number;
  /** Whether anything still says that the machine exists. */
  exists(id: string): boolean;
}

/** Brings one tenant's record up to date in one write. Returns its revision, if it has a record. */
export async function syncRecord(store: UsageStore, name: string, update: RecordUpdate): Promise<number | undefined> {
  const { now } = update;
  const stored = await store.get(name);
  const before = stored ? parseStored(stored, parseUsageRecord) : await startRecord(store, update);
  const restored = stored && isRestored(stored, before, update.revision);
  const gaps = [
    ...update.gaps,
    ...(restored ? [{ from: before.updated, to: now, reason: "RecordRestored" as const }] : []),
  ];

  const seen = applySightings({ ...before, gaps: gaps.reduce(addGap, before.gaps) }, update.sightings);
  const after = compactRecord(
    markMissing(seen, (id) => update.exists(id), now),
    update,
  );
  if (stored ? JSON.stringify(after) === JSON.stringify(before) : isEmpty(after)) return stored && before.revision;
  const revision = before.revision + 1;
  await store.save(name, stored, { ...after, revision, updated: now });
  return revision;
}

async function startRecord(store: UsageStore, { tenant, now }: RecordUpdate): Promise<UsageRecord> {
  const { index } = await store.getIndex();
  const isListed = index?.tenants.some((each) => each.namespace === tenant.namespace && each.tenant === tenant.tenant);
  const since = index?.since ?? now;
  const record = createUsageRecord(tenant, since);
  return isListed ? { ...record, gaps: [{ from: since, to: now, reason: "RecordLost" }] } : record;
}

/** It has gone back to an earlier revision, or a backup tool has created it again. */
function isRestored({ metadata }: ConfigMap, record: UsageRecord, knownRevision = 0): boolean {
  return (
    record.revision < knownRevision || toUnixSeconds(metadata.creationTimestamp ?? 0) > record.updated + MAX_CLOCK_SKEW
  );
}
