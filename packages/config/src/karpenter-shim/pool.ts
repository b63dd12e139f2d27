import { checkRequirement, field, getAmount, MAX_KEEP_HOURS, type Spare, toNumber } from "@nodeyard/types";
import * as z from "zod";
import { budgets, duration } from "./disruption.ts";
import { checkNodeTemplate, nodeLabels, startupTaints, taints } from "./node-template.ts";
import { checkSpare, normalizeSpare, spare } from "./spare.ts";
import { rejectIfSet } from "./unsupported.ts";

const requirement = z
  .strictObject({
    property: z.string().min(1),
    operator: z.enum(["", "In", "NotIn", "Exists", "DoesNotExist", "NotExists", "Gt", "Lt", "Gte", "Lte"]).optional(),
    value: field.text.optional(),
    values: z.array(field.text).optional(),
  })
  .transform(
    field.toTransform(({ property, operator, value, values }) => {
      if (value !== undefined && values) throw new Error("has both value and values. Keep one.");
      return checkRequirement({
        key: property,
        // vCluster's docs write NotExists.
        operator: operator === "NotExists" ? "DoesNotExist" : operator || "In",
        values: value === undefined ? values : [value],
      });
    }),
  );

const timeout = field.milliseconds.refine((ms) => ms >= 1000 && ms <= 86_400_000, "is out of range. Write 1s to 24h.");

export const properties = z.record(z.string(), field.text).default({}).describe("For the provider, on each claim.");

/** Karpenter ignores a limit on a resource that no node has. */
const limits = field.resources.superRefine((list, context) => {
  const message = "is not a node resource. Write nodes, cpu, memory or a device, such as nvidia.com/gpu.";
  for (const name of Object.keys(list)) {
    const isKnown = /^(nodes|cpu|memory|pods|ephemeral-storage|hugepages-.+|.+\/.+)$/.test(name);
    if (!isKnown) context.addIssue({ code: "custom", path: [name], message });
  }
});

const common = {
  name: field.dnsLabel,
  requirements: z.array(requirement).default([]),
  nodeTypeSelector: z.array(requirement).default([]),
  properties,
  nodeLabels: nodeLabels.default({}),
  taints: taints.default([]),
  startupTaints: startupTaints
    .default([])
    .describe("A new node has them until an agent removes them. Pods need not tolerate them."),
  limits: limits.default({}).describe("Such as nodes, cpu and memory."),
  expireAfter: duration
    .refine((text) => text !== "0s", "would replace every node at once. Write Never for no expiry.")
    .prefault("Never"),
  terminationGracePeriod: duration.optional(),
  // Karpenter's own limit is 15 minutes, which only a change to its NodeClaim's status extends.
  joinTimeout: timeout.prefault("14m").describe("From the claim until the node registers."),
  initTimeout: timeout.prefault("15m").describe("From then until it is Ready, with its devices."),
  keepFailedFor: field.milliseconds
    .refine(
      (ms) => ms >= 1000 && ms <= MAX_KEEP_HOURS * 3_600_000,
      `is out of range. Write 1s to ${MAX_KEEP_HOURS}h, or remove it to keep no machine.`,
    )
    .optional()
    .describe("Keep one machine that failed to start for this long, for a look. It counts against the limits."),
  deleteFirst: z
    .boolean()
    .default(false)
    .describe("With no capacity for a replacement, drain and delete the old node first."),
  profile: rejectIfSet("Use nodeLabels and taints."),
};

export const dynamicPool = z
  .strictObject({
    ...common,
    weight: z.int().min(1).max(100).optional(),
    spare: spare.optional(),
    disruption: z
      .strictObject({
        consolidationPolicy: z.enum(["WhenEmpty", "WhenEmptyOrUnderutilized"]).default("WhenEmptyOrUnderutilized"),
        consolidateAfter: duration.prefault("30s"),
        budgets,
      })
      .prefault({}),
  })
  .superRefine(checkNodeTemplate)
  .superRefine(checkSpare);

export const staticPool = z
  .strictObject({
    ...common,
    quantity: z.int().min(0).describe("How many nodes it keeps."),
    spare: rejectIfSet("A static pool keeps its nodes anyway. Raise quantity, or use a dynamic pool."),
    disruption: z.strictObject({ budgets }).prefault({}),
  })
  .superRefine(checkNodeTemplate);

export type PoolSpec = z.infer<typeof dynamicPool> | z.infer<typeof staticPool>;

/** One pool, whichever of vCluster's shapes it was written in. With a `quantity`, it is static. */
export type Pool = Omit<z.infer<z.ZodObject<typeof common>>, "nodeTypeSelector"> & {
  provider: string;
  quantity?: number;
  weight?: number;
  spare?: Spare;
  /** Whether its nodes stay when the tenant gets another Kubernetes version. */
  keepsVersion?: boolean;
  disruption: Partial<z.infer<typeof dynamicPool>["disruption"]>;
};

export function normalizePool(written: PoolSpec, provider: string, shared: Record<string, string> = {}): Pool {
  const { requirements, nodeTypeSelector, ...pool } = written;
  return {
    ...pool,
    provider,
    spare: "quantity" in written ? undefined : normalizeSpare(written.spare),
    requirements: [...requirements, ...nodeTypeSelector],
    properties: { ...shared, ...pool.properties },
    // The tenant can edit a NodePool's replicas, so a quantity is a limit too.
    limits: "quantity" in pool ? { nodes: String(pool.quantity), ...pool.limits } : pool.limits,
  };
}

export function isLimitedBelowQuantity({ quantity = 0, limits }: Pool): boolean {
  return "nodes" in limits && toNumber(getAmount(limits, "nodes")) < quantity;
}
