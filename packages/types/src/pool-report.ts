import type { Phase } from "./conditions.ts";
import { GROUP } from "./label-keys.ts";
import type { ResourceList } from "./resource-list.ts";

/** Marks the ConfigMap in which a shim keeps a report for each pool, as JSON under the pool's name. */
export const POOL_REPORTS_LABEL = `${GROUP}/pool-reports`;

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
  lastFailure?: PoolFailure;
  backoffs?: ReportedBackoff[];
  /** Absent if it has none, or too many for a ConfigMap. */
  types?: ReportedType[];
}
