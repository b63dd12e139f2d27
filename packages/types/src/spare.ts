// A pool's spare capacity is held by placeholder pods, which any other pod preempts.
import * as z from "zod";
import { GROUP } from "./label-keys.ts";
import type { Pod } from "./objects.ts";
import type { ResourceList } from "./resource-list.ts";

/** On a placeholder, with the name of its pool. */
export const SPARE_LABEL = `${GROUP}/spare`;
export const SPARE_NAMESPACE = "kube-system";
export const SPARE_PRIORITY_CLASS = "nodeyard-spare";

export interface Spare {
  count: number;
  /** Those of each pod. Without them, whole nodes are kept. */
  resources?: ResourceList;
}

export const spareSchema = z.object({
  count: z.number(),
  resources: z.record(z.string(), z.union([z.string(), z.number()])).optional(),
});

export const reportedSpareSchema = spareSchema.extend({
  /** How many of `count` a pod could take now. */
  ready: z.number(),
  /** For an hour. It is a part of the pool's cost. */
  cost: z.number(),
  /** The claims of the machines that run nothing else. */
  machines: z.array(z.string()),
  /** Why some of it is not ready. */
  reason: z.string().optional(),
  message: z.string().optional(),
});

export type ReportedSpare = z.infer<typeof reportedSpareSchema>;

/** The pool whose spare capacity the pod holds, if it is a placeholder. */
export function getSparePool({ metadata }: Pod): string | undefined {
  return metadata.namespace === SPARE_NAMESPACE ? metadata.labels?.[SPARE_LABEL] : undefined;
}

export function isPlaceholder(pod: Pod): boolean {
  return getSparePool(pod) !== undefined;
}

/** Such as `2 nodes`, or `1 pod of cpu=1, memory=2Gi`. */
export function formatSpare({ count, resources }: Spare): string {
  const plural = count === 1 ? "" : "s";
  if (!resources) return `${count} node${plural}`;
  const amounts = Object.entries(resources).map(([name, amount]) => `${name}=${amount}`);
  return `${count} pod${plural} of ${amounts.sort().join(", ")}`;
}
