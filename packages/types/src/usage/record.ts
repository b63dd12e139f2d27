// What a provider keeps of its machines' hours: one ConfigMap for each tenant, and an index. Times are Unix seconds.
import * as z from "zod";
import { computeDigest } from "../digest.ts";
import { parseJson } from "../json.ts";
import { excludeTenantCopies, GROUP } from "../label-keys.ts";
import type { ConfigMap } from "../objects.ts";

/** Its value is the name of the provider's service. */
export const USAGE_LABEL = `${GROUP}/usage`;
export const USAGE_SELECTOR = excludeTenantCopies(USAGE_LABEL);
/** A condition of a NodeProvider, which is False while its provider cannot write a record. */
export const USAGE_RECORDED = "UsageRecorded";
/** In place of the names that a full record had to merge. No pool, type or NodeProvider can have it. */
export const OTHER_NAME = "(other)";

const time = z.int().min(0).max(253_402_300_799);
const tenant = z.object({ namespace: z.string(), tenant: z.string() });
const series = z.object({ pool: z.string(), provider: z.string(), type: z.string() });

const machine = series.extend({
  id: z.string(),
  cost: z.number().min(0).optional(),
  start: time,
  /** Unless it is Gone, when it was last known to exist. */
  end: time,
  /** Missing: nothing says that it exists, and nobody saw it go. A restore may bring it back. */
  state: z.enum(["Running", "Gone", "Missing"]),
});

/** Machine-seconds, those of them that have no price, and the sum of price in billionths times seconds. */
const amount = z.tuple([z.int().min(0), z.int().min(0), z.string().regex(/^\d+$/)]);
/** A day or a month in UTC. */
const period = z
  .string()
  .regex(/^\d{4}-\d\d(-\d\d)?$/)
  .refine((text) => Date.parse(text) >= 0);

/** A time for which hours may be missing. */
const gap = z.object({
  from: time,
  to: time,
  reason: z.enum(["StartUnknown", "EndUnknown", "RecordLost", "RecordRestored", "NotWritten"]),
  machine: z.string().optional(),
});

const recordSchema = tenant.extend({
  version: z.literal(1),
  /** Counts the writes. */
  revision: z.int(),
  updated: time,
  machines: z.array(machine),
  /** What earlier machines add up to. */
  totals: z.array(series.extend({ periods: z.record(period, amount) })),
  /** When the last of those machines ended. */
  totalsUntil: time,
  gaps: z.array(gap),
});

const indexSchema = z.object({
  version: z.literal(1),
  /** Machines that went before this are not recorded. */
  since: time,
  /** The keys of a NodeProvider's spec that the service serves. */
  kinds: z.array(z.string()),
  /** Each must have a record. */
  tenants: z.array(tenant),
  gaps: z.array(gap),
});

/** The namespace is that of its claims. */
export type UsageTenant = z.infer<typeof tenant>;
export type UsageSeries = z.infer<typeof series>;
export type UsageMachine = z.infer<typeof machine>;
export type UsageAmount = z.infer<typeof amount>;
export type UsageGap = z.infer<typeof gap>;
export type UsageRecord = z.infer<typeof recordSchema>;
export type UsageIndex = z.infer<typeof indexSchema>;

export function getUsageIndexName(service: string): string {
  return `${service}-usage`;
}

export function getUsageRecordName(service: string, { namespace, tenant }: UsageTenant): string {
  return `${getUsageIndexName(service)}-${computeDigest([namespace, tenant])}`;
}

export function createUsageRecord({ namespace, tenant }: UsageTenant, now: number): UsageRecord {
  return {
    version: 1,
    namespace,
    tenant,
    revision: 0,
    updated: now,
    machines: [],
    totals: [],
    totalsUntil: 0,
    gaps: [],
  };
}

/** Undefined if it cannot be read. A copy under another name cannot, or its hours would count twice. */
export function parseUsageRecord({ metadata, data }: ConfigMap): UsageRecord | undefined {
  const record = parseJson(data?.usage ?? "", recordSchema);
  const service = metadata.labels?.[USAGE_LABEL] ?? "";
  return record && getUsageRecordName(service, record) === metadata.name ? record : undefined;
}

export function parseUsageIndex({ data }: ConfigMap): UsageIndex | undefined {
  return parseJson(data?.usage ?? "", indexSchema);
}

/** From milliseconds, or from a timestamp. */
export function toUnixSeconds(time: number | string): number {
  return Math.floor(new Date(time).getTime() / 1000);
}
