// What the node types of every back end have in common.
import * as z from "zod";
import { resourceListSchema } from "./definition.ts";

export const properties = z.record(z.string(), z.string());
const overhead = z.object({ kubeReserved: resourceListSchema.optional() });

/** A type's name becomes the value of a Node label. */
const typeName = z
  .string()
  .max(63)
  .regex(/^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$/);

export const capacityType = z.enum(["on-demand", "spot"]);
export type CapacityType = z.infer<typeof capacityType>;

/** Takes a node type, or a claim's spec. */
export function isSpot(subject: { capacityType?: CapacityType }): boolean {
  return subject.capacityType === "spot";
}

export const nodeType = z.object({
  name: typeName,
  displayName: z.string().optional(),
  metadata: z.object({ labels: properties.optional(), annotations: properties.optional() }).optional(),
  resources: resourceListSchema.optional().describe("The capacity of one machine, such as cpu and memory."),
  properties: properties.optional().describe("Pools select types by these, and nodes carry them as labels."),
  overhead: overhead.optional().describe("What the kubelet reserves, and pods cannot use."),
  cost: z
    .number()
    .min(0)
    .optional()
    .describe("Of one machine for an hour. Default: 10 per CPU, 2 per GiB and 10,000 for each other resource."),
  capacityType: capacityType.optional().describe("spot: the cloud may take its machines back. Default: on-demand."),
  maxCapacity: z.int().min(0).optional().describe("The most machines of this type, across all tenants."),
});
export type NodeTypeSpec = z.infer<typeof nodeType>;

export function nodeTypes<Type extends z.ZodType>(type: Type): z.ZodArray<Type> {
  return z.array(type).meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] });
}

export const publishedType = z.object({
  name: typeName,
  resources: resourceListSchema,
  properties: properties.optional(),
  overhead: overhead.optional(),
  templateHash: z.string().optional().describe("Machines that were built from another hash have drifted."),
  cost: z.number().optional(),
  capacityType: capacityType.optional(),
  available: z.int().min(0).optional().describe("How many more could start now. Absent: unlimited or unknown."),
  full: z
    .boolean()
    .optional()
    .describe("With none available: deleting a machine of this type frees the capacity for another."),
  reason: z.string().optional(),
  message: z.string().optional(),
  warnings: z.array(z.string()).optional().describe("Problems that do not stop a machine from starting."),
  notChecked: z.array(z.string()).optional().describe("What the provider's credentials may not read."),
});
export type PublishedType = z.infer<typeof publishedType>;

/** No machine of it can be built, and deleting one would not change that. */
export function isBrokenType({ available, full }: Pick<PublishedType, "available" | "full">): boolean {
  return available === 0 && !full;
}
