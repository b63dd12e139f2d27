// What the command prints. With --output json, these are the keys.
import type { Cost, CostChange } from "./cost.ts";

export interface Note {
  reason: string;
  message: string;
}

export type Action = "keep" | "replace" | "remove" | "may-replace" | "may-remove" | "unknown";

export interface MachinePlan extends Partial<Note> {
  name: string;
  type: string;
  action: Action;
  /** Why Karpenter has marked it as drifted already. */
  currentDrift?: string;
  /** The type of its replacement. */
  newType?: string;
  /** What its replacement would wait for. */
  blockedBy?: Note;
  cost: CostChange;
}

export interface Addition extends Note {
  count: number;
  /** Absent if the pool has no type for them. */
  type?: string;
  blockedBy?: Note;
  cost: Cost;
}

export interface PoolPlan {
  name: string;
  counts: Record<"before" | "after" | "add" | "replace" | "remove" | "uncertain", number>;
  cost: CostChange;
  machines: MachinePlan[];
  additions: Addition[];
  notes: Note[];
}

export interface TenantPlan {
  name: string;
  /** Absent if only its machines are left. */
  namespace?: string;
  isInstalled: boolean;
  pools: PoolPlan[];
  cost: CostChange;
  notes: Note[];
}

export interface Plan {
  tenants: TenantPlan[];
  cost: CostChange;
  notes: Note[];
}
