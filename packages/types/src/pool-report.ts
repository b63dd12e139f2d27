import * as z from "zod";
import type { Phase } from "./conditions.ts";
import { parseJson } from "./json.ts";
import { GROUP } from "./label-keys.ts";
import type { ResourceList } from "./resource-list.ts";
import { type ReportedSpare, reportedSpareSchema } from "./spare.ts";

/** Marks the ConfigMap in which a shim keeps a report for each pool, as JSON under the pool's name. */
export const POOL_REPORTS_LABEL = `${GROUP}/pool-reports`;

export const PoolReportsAnnotation = {
  /** A time that the shim renews. Its reports are current only while it does. */
  heartbeat: `${GROUP}/heartbeat`,
  /** The chart's list of the pools, as JSON, which shows them before any shim has run. */
  pools: `${GROUP}/configured-pools`,
} as const;

export const SHIM_HEARTBEAT_MS = 20_000;

/** The reasons for which a shim that runs serves none of its pools. */
export const SHIM_OUTAGE_REASONS = [
  "TenantUnreachable",
  "KarpenterCrashing",
  "KarpenterNotStarted",
  "OtherOwner",
  "OtherCluster",
  "TenantRenamed",
] as const;

export interface ReportedType {
  name: string;
  allocatable: ResourceList;
  /** The values that each label of its nodes can have. */
  labels: Record<string, string[]>;
  /** Why the type is unavailable to the pool now. For display only. */
  cause?: string;
  /** The resource whose limit the pool has reached, if that is the cause. */
  limit?: string;
}

/** The last machine of a pool that was refused, failed or timed out. It is dropped once a newer one has become Ready. */
export interface PoolFailure {
  time: string;
  reason: string;
  type?: string;
  claim?: string;
  /** What the provider or the join script said. For display only. */
  message?: string;
  /** When its claim was created. */
  claimedAt?: string;
  /** The machines in a row that never became Ready. Absent once one that was claimed with the last of them, or later, has. */
  streak?: { machines: number; since: string };
}

/** A type that is not offered in a zone for a while. Without a type it means all. */
export interface ReportedBackoff {
  type?: string;
  zone?: string;
  reason: string;
  failures: number;
  until: string;
}

/** A pool as its shim sees it, so that the host can be asked without the shim's config, which may hold passwords. */
export interface PoolReport {
  tenant: string;
  /** The UID of the tenant's kube-system namespace, once machines can join it. */
  cluster?: string;
  name: string;
  provider: string;
  claimNamespace: string;
  quantity?: number;
  limits: ResourceList;
  phase: Phase;
  reason?: string;
  message: string;
  /** When the reason began. Absent while it is Available. */
  since?: string;
  lastFailure?: PoolFailure;
  backoffs?: ReportedBackoff[];
  /** Absent if it keeps none, or its shim has not looked yet. */
  spare?: ReportedSpare;
  /** What `nodeyard plan` compares new values with. The package auto-nodes writes and parses it. */
  settings?: object;
  /** Absent if it has none, or too many for a ConfigMap. */
  types?: ReportedType[];
}

const text = z.string();
const time = text.refine((value) => !Number.isNaN(Date.parse(value)));
const resources = z.record(text, z.union([text, z.number()]));

const reportSchema: z.ZodType<PoolReport> = z.object({
  tenant: text,
  cluster: text.optional(),
  name: text,
  provider: text,
  claimNamespace: text,
  quantity: z.number().optional(),
  limits: resources,
  phase: z.enum(["Pending", "Available", "Failed"]),
  reason: text.optional(),
  message: text,
  since: time.optional(),
  spare: reportedSpareSchema.optional(),
  settings: z.looseObject({}).optional(),
  lastFailure: z
    .object({
      time,
      reason: text,
      type: text.optional(),
      claim: text.optional(),
      message: text.optional(),
      claimedAt: time.optional(),
      streak: z.object({ machines: z.number(), since: time }).optional(),
    })
    .optional(),
  backoffs: z
    .array(z.object({ type: text.optional(), zone: text.optional(), reason: text, failures: z.number(), until: time }))
    .optional(),
  types: z
    .array(
      z.looseObject({
        name: text,
        allocatable: resources,
        labels: z.record(text, z.array(text)),
        cause: text.optional(),
        limit: text.optional(),
      }),
    )
    .optional(),
});

/** Undefined if it is not a report, as after an edit by hand. */
export function parsePoolReport(json: string): PoolReport | undefined {
  return parseJson(json, reportSchema);
}
