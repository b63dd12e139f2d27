import * as z from "zod";
import { dynamicPool, isLimitedBelowQuantity, normalizePool, type Pool, properties, staticPool } from "./pool.ts";

const KINDS = ["static", "dynamic"] as const;
const provider = z.string().min(1).describe("The name of a NodeProvider.");

/** vCluster's current shape. */
const providersWithPools = z.array(
  z.strictObject({
    provider,
    properties,
    static: z.array(staticPool).default([]),
    dynamic: z.array(dynamicPool).default([]),
  }),
);

/** vCluster up to v0.29 names the provider on each pool. Some of its docs name it once, next to the pools. */
const poolsWithProviders = z.strictObject({
  enabled: z.boolean().default(true),
  provider: provider.optional().describe("The NodeProvider of each pool that names none."),
  properties,
  static: z.array(staticPool.extend({ provider: provider.optional() })).optional(),
  dynamic: z.array(dynamicPool.extend({ provider: provider.optional() })).optional(),
});

const eitherShape = z.union([poolsWithProviders, providersWithPools]);

function listPools(shape: z.infer<typeof eitherShape>): { pool: Pool; path: (string | number)[] }[] {
  if (!Array.isArray(shape)) {
    return KINDS.flatMap((kind) =>
      (shape[kind] ?? []).map((pool, index) => ({
        pool: normalizePool(pool, pool.provider ?? shape.provider ?? "", shape.properties),
        path: [kind, index],
      })),
    );
  }
  return shape.flatMap((entry, at) =>
    KINDS.flatMap((kind) =>
      entry[kind].map((pool, index) => ({
        pool: normalizePool(pool, entry.provider, entry.properties),
        path: [at, kind, index],
      })),
    ),
  );
}

/** The pools, or undefined when they are switched off or there is no list of them. */
export const autoNodes = eitherShape.transform((shape, context): Pool[] | undefined => {
  const pools = listPools(shape);
  pools.forEach(({ pool, path }, index) => {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: "custom", path: [...path, key], message });
    if (!pool.provider) refuse("provider", "is missing. Name a NodeProvider here, or once next to the lists of pools.");
    if (pools.findIndex((other) => other.pool.name === pool.name) < index) {
      refuse("name", "is taken by another pool. Rename one.");
    }
    if (isLimitedBelowQuantity(pool)) refuse("limits", "allows fewer nodes than quantity. Raise it, or remove it.");
  });
  const isListed = Array.isArray(shape) || (shape.enabled && KINDS.some((kind) => shape[kind]));
  return isListed ? pools.map(({ pool }) => pool) : undefined;
});
