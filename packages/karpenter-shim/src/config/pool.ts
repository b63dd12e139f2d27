import { amountOf, checkRequirement, field, parseDuration, toNumber } from "@nodeyard/types";
import * as z from "zod";
import { withoutEmptyValue } from "../pools/taints.ts";
import { unsupported } from "./unsupported.ts";

const requirement = z
  .strictObject({
    property: z.string().min(1),
    operator: z.enum(["", "In", "NotIn", "Exists", "DoesNotExist", "NotExists", "Gt", "Lt", "Gte", "Lte"]).optional(),
    value: field.text.optional(),
    values: z.array(field.text).optional(),
  })
  .transform(
    field.reading(({ property, operator, value, values }) => {
      if (value !== undefined && values) throw new Error("has both value and values. Keep one.");
      return checkRequirement({
        key: property,
        // vCluster's docs write NotExists.
        operator: operator === "NotExists" ? "DoesNotExist" : operator || "In",
        values: value === undefined ? values : [value],
      });
    }),
  );

/** Karpenter's schema takes whole hours, minutes and seconds only. */
const duration = field.text.transform(
  field.reading((text) => (text === "Never" ? text : `${Math.ceil(parseDuration(text) / 1000)}s`)),
);

const timeout = field.milliseconds.refine((ms) => ms >= 1000 && ms <= 86_400_000, "is out of range. Write 1s to 24h.");

const budget = z
  .strictObject({
    nodes: field.text.refine(
      (text) => /^(100%|\d{1,2}%|\d+)$/.test(text),
      "is no budget. Write a count, or 0% to 100%.",
    ),
    schedule: z.string().optional(),
    duration: z.string().optional(),
    reasons: z.array(z.enum(["Underutilized", "Empty", "Drifted", "Unhealthy"])).optional(),
  })
  .refine((b) => !b.schedule === !b.duration, "has only one of schedule and duration. Set both, or neither.");

const budgets = z.array(budget).optional();

export const properties = z.record(z.string(), field.text).default({}).describe("For the provider, on each claim.");

const taints = z.array(field.taint.transform(withoutEmptyValue)).default([]);

const common = {
  name: field.dnsLabel,
  requirements: z.array(requirement).default([]),
  nodeTypeSelector: z.array(requirement).default([]),
  properties,
  nodeLabels: field.labels.default({}),
  taints,
  startupTaints: taints.describe("A new node has them until an agent removes them. Pods need not tolerate them."),
  limits: field.resources.default({}).describe("Such as nodes, cpu and memory."),
  expireAfter: duration.prefault("Never"),
  terminationGracePeriod: duration.optional(),
  joinTimeout: timeout.prefault("15m").describe("From the claim until the node registers."),
  initTimeout: timeout.prefault("15m").describe("From then until it is Ready, with its devices."),
  deleteFirst: z
    .boolean()
    .default(false)
    .describe("With no room for a replacement, drain and delete the old node first."),
  profile: unsupported("Use nodeLabels and taints."),
};

export const dynamicPool = z.strictObject({
  ...common,
  weight: z.int().min(1).max(100).optional(),
  disruption: z
    .strictObject({
      consolidationPolicy: z.enum(["WhenEmpty", "WhenEmptyOrUnderutilized"]).default("WhenEmptyOrUnderutilized"),
      consolidateAfter: duration.prefault("30s"),
      budgets,
    })
    .prefault({}),
});

export const staticPool = z.strictObject({
  ...common,
  quantity: z.int().min(0).describe("How many nodes it keeps."),
  disruption: z.strictObject({ budgets }).prefault({}),
});

export type WrittenPool = z.infer<typeof dynamicPool> | z.infer<typeof staticPool>;

/** One pool, whichever of vCluster's shapes it was written in. With a `quantity`, it is static. */
export type Pool = Omit<z.infer<z.ZodObject<typeof common>>, "nodeTypeSelector"> & {
  provider: string;
  quantity?: number;
  weight?: number;
  disruption: Partial<z.infer<typeof dynamicPool>["disruption"]>;
};

export function poolOf(written: WrittenPool, provider: string, shared: Record<string, string> = {}): Pool {
  const { requirements, nodeTypeSelector, ...pool } = written;
  return {
    ...pool,
    provider,
    requirements: [...requirements, ...nodeTypeSelector],
    properties: { ...shared, ...pool.properties },
    // The tenant can edit a NodePool's replicas, so a quantity is a limit too.
    limits: "quantity" in pool ? { nodes: String(pool.quantity), ...pool.limits } : pool.limits,
  };
}

export function isLimitedBelowQuantity({ quantity = 0, limits }: Pool): boolean {
  return "nodes" in limits && toNumber(amountOf(limits, "nodes")) < quantity;
}
