// vCluster upgrades a node in place, with a pod. nodeyard replaces it, as it does any node that has drifted.
import * as z from "zod";
import { DEFAULT_BUDGETS } from "./disruption.ts";
import type { Pool } from "./pool.ts";
import { isInUse } from "./unsupported.ts";

const IN_PLACE = "Nodes are upgraded by replacing them, so remove it.";
const ALTERNATIVES = {
  nodeSelector: "To hold a pool's nodes back, give it a budget of 0 for the reason Drifted.",
  image: IN_PLACE,
  imagePullPolicy: IN_PLACE,
  binariesPath: IN_PLACE,
  bundleRepository: IN_PLACE,
  cniBinariesPath: IN_PLACE,
  podSecurityContext: IN_PLACE,
  containerSecurityContext: IN_PLACE,
};

export const autoUpgrade = z
  .strictObject({
    ...Object.fromEntries(Object.keys(ALTERNATIVES).map((key) => [key, z.unknown().optional()])),
    enabled: z
      .boolean()
      .default(true)
      .describe("Whether nodes are replaced when the tenant gets another Kubernetes version."),
    concurrency: z.int().min(0).optional().describe("The most nodes of one pool that are replaced at once for drift."),
  })
  .superRefine((upgrade, context) => {
    for (const [key, alternative] of Object.entries(ALTERNATIVES)) {
      if (upgrade.enabled && isInUse(Reflect.get(upgrade, key)))
        context.addIssue({ code: "custom", path: [key], message: `is not supported. ${alternative}` });
    }
  });

/** `concurrency` becomes one more budget, because Karpenter applies the strictest of a pool's budgets. */
export function applyAutoUpgrade(written: Pool, upgrade: z.infer<typeof autoUpgrade> | undefined): Pool {
  const pool = upgrade?.enabled === false ? { ...written, keepsVersion: true } : written;
  if (!upgrade?.concurrency) return pool;
  const { budgets = DEFAULT_BUDGETS } = pool.disruption;
  const limit = { nodes: String(upgrade.concurrency), reasons: ["Drifted" as const] };
  return { ...pool, disruption: { ...pool.disruption, budgets: [...budgets, limit] } };
}
