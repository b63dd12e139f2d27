// A dynamic pool's spare capacity: whole nodes, or room for pods of one size.
import {
  field,
  findExceededLimit,
  formatQuantity,
  getAmount,
  multiplyResources,
  ONE,
  type ResourceList,
  type Spare,
  sumResources,
} from "@nodeyard/types";
import * as z from "zod";

/** Each is a pod, which the shim lists every few seconds. */
const MAX_SPARE = 500;
const POD_RESOURCE = /^(cpu|memory|ephemeral-storage|hugepages-\d+[KMG]i|[a-z0-9.-]+\/[\w.-]+)$/;

const count = z.int().min(0).max(MAX_SPARE);

export const spare = z
  .strictObject({
    nodes: count.optional().describe("How many nodes the pool keeps free."),
    pods: count.optional().describe("In place of nodes: for how many more pods it keeps capacity."),
    resources: field.resources.optional().describe("What each of those pods requests."),
  })
  .describe("Capacity that is kept ready for new pods. It counts against the limits.");

type WrittenSpare = z.infer<typeof spare>;

/** 0.5 and 500m are the same size, so rewriting one as the other changes nothing. */
export function normalizeSpare({ nodes, pods, resources = {} }: WrittenSpare = {}): Spare | undefined {
  if (nodes) return { count: nodes };
  return pods ? { count: pods, resources: sumResources([resources]) } : undefined;
}

/** The rules that span several keys. */
export function checkSpare(pool: { spare?: WrittenSpare; limits: ResourceList }, context: z.RefinementCtx): void {
  // After an invalid value, zod passes what was written in place of the parsed value.
  if (!pool.spare || context.issues.length > 0) return;
  const [path, message] = findFormProblem(pool.spare) ?? findLimitProblem(pool.spare, pool.limits) ?? [];
  if (path) context.addIssue({ code: "custom", path: ["spare", ...path], message });
}

type Finding = [path: string[], message: string];

function findFormProblem({ nodes, pods, resources }: WrittenSpare): Finding | undefined {
  if (nodes !== undefined && pods !== undefined) return [[], "has both nodes and pods. Keep one."];
  if (pods === undefined) return resources && [["resources"], "is the size of spare pods. Set pods, or remove it."];
  const names = Object.keys(resources ?? {});
  if (!resources || names.every((name) => getAmount(resources, name) === 0n))
    return [["resources"], "requests nothing. Write the size of one pod, such as { cpu: 1, memory: 2Gi }."];
  const unknown = names.find((name) => !POD_RESOURCE.test(name));
  if (unknown !== undefined)
    return [["resources", unknown], "is not a pod's resource. Write cpu, memory or a device, such as nvidia.com/gpu."];
  const split = names.find((name) => name.includes("/") && getAmount(resources, name) % ONE !== 0n);
  return split ? [["resources", split], "is a part of a device. Write a whole number."] : undefined;
}

function findLimitProblem(
  { nodes, pods = 0, resources = {} }: WrittenSpare,
  limits: ResourceList,
): Finding | undefined {
  const needed = { ...multiplyResources(resources, pods), nodes: nodes ?? Math.min(pods, 1) };
  const name = findExceededLimit(needed, limits);
  if (!name) return undefined;
  const [amount, limit] = [needed, limits].map((list) => formatQuantity(getAmount(list, name)));
  const message = `needs ${name}=${amount}, and the pool's limit is ${limit}. Lower it, or raise limits.${name}.`;
  return [[nodes === undefined ? "pods" : "nodes"], message];
}
