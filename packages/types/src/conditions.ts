import * as z from "zod";

const conditionSchema = z.object({
  type: z.string().max(316),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string().max(1024).optional(),
  message: z.string().max(32_768).optional(),
  lastTransitionTime: z.string().meta({ format: "date-time" }).optional(),
  observedGeneration: z.int().optional(),
});
export type Condition = z.infer<typeof conditionSchema>;

/** The status fields that every nodeyard resource has. */
export const commonStatus = z.object({
  phase: z.enum(["Pending", "Available", "Failed"]).optional(),
  reason: z.string().optional(),
  message: z.string().optional().describe("What is happening, and what to do next."),
  observedGeneration: z.int().optional(),
  conditions: z
    .array(conditionSchema)
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] })
    .optional(),
});
export type CommonStatus = z.infer<typeof commonStatus>;
export type Phase = NonNullable<CommonStatus["phase"]>;

interface HasConditions<C> {
  status?: { conditions?: C[] };
}

export function findCondition<C extends { type: string }>(object: HasConditions<C>, type: string): C | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

export function isConditionTrue(object: HasConditions<{ type: string; status: string }>, type: string): boolean {
  return findCondition(object, type)?.status === "True";
}

export interface StatusUpdate {
  phase: Phase;
  reason: string;
  message: string;
  /** Conditions to set in addition to `Ready`, which follows from the phase. */
  conditions?: Condition[];
}

/** The next status of a resource. A condition's transition time moves only when its status does. */
export function buildStatus(
  object: { metadata: { generation?: number }; status?: CommonStatus },
  { phase, reason, message, conditions = [] }: StatusUpdate,
  now = new Date(),
): CommonStatus {
  const observedGeneration = object.metadata.generation;
  const ready: Condition = { type: "Ready", status: phase === "Available" ? "True" : "False", reason, message };
  const merged = new Map((object.status?.conditions ?? []).map((condition) => [condition.type, condition]));
  for (const condition of [...conditions, ready]) {
    const previous = merged.get(condition.type);
    const since = previous?.status === condition.status ? previous.lastTransitionTime : undefined;
    const lastTransitionTime = since ?? formatTimestamp(now);
    merged.set(condition.type, { message: "", ...condition, observedGeneration, lastTransitionTime });
  }
  return { phase, reason, message, observedGeneration, conditions: [...merged.values()] };
}

/** RFC 3339 in whole seconds, as the API server stores it. */
export function formatTimestamp(date: Date): string {
  return date.toISOString().replace(/\.\d+Z$/, "Z");
}

/** Lease times are refused without six fractional digits. */
export function formatMicroTimestamp(date: Date): string {
  return date.toISOString().replace("Z", "000Z");
}
