// A NodeProvider's spec.clusterAPI.
import * as z from "zod";
import { celRule } from "./definition.ts";
import { nodeType, nodeTypes, properties } from "./node-type.ts";
import { clusterRef } from "./vm-provider.ts";

export const machineTemplateSchema = z.looseObject({
  apiVersion: z
    .string()
    .regex(/^[a-z0-9][-a-z0-9.]*\/[a-z0-9]+$/, "is not a group and a version. Write it as in the provider's manual."),
  kind: z
    .string()
    .regex(/^[A-Za-z0-9]+Template$/, "is not a template's kind. Write one such as VSphereMachineTemplate.")
    .describe("Such as VSphereMachineTemplate."),
  metadata: z.looseObject({ name: z.string().optional() }).optional(),
  spec: z.strictObject({
    template: z.strictObject({
      metadata: z.strictObject({ labels: properties.optional(), annotations: properties.optional() }).optional(),
      spec: z.looseObject({}).describe("The spec of each infrastructure machine."),
    }),
  }),
});
export type MachineTemplate = z.infer<typeof machineTemplateSchema>;

/** vCluster Platform's. It is in the schema so that its refusal can name the alternative. */
function rejectBootstrapTemplate(name: string): z.ZodOptional<z.ZodObject> {
  const advice = "nodeyard writes the join data. Move files and commands to the shim's join.cloudInit.";
  return z
    .looseObject({})
    .meta(celRule("false", `${name} is not supported: ${advice}`))
    .optional()
    .describe(`Refused: ${advice}`);
}

const clusterApiType = nodeType
  .extend({
    infrastructureMachineTemplate: machineTemplateSchema.optional().describe("Replaces the base one."),
    mergeInfrastructureMachineTemplate: z
      .looseObject({})
      .optional()
      .describe("Changes the base one. Maps merge, and lists are replaced."),
    bootstrapConfigTemplate: rejectBootstrapTemplate("bootstrapConfigTemplate"),
    mergeBootstrapConfigTemplate: rejectBootstrapTemplate("mergeBootstrapConfigTemplate"),
  })
  .meta(
    celRule(
      "!has(self.infrastructureMachineTemplate) || !has(self.mergeInfrastructureMachineTemplate)",
      "set infrastructureMachineTemplate or mergeInfrastructureMachineTemplate, not both",
    ),
  );

export const clusterApiSchema = z.object({
  clusterRef: clusterRef
    .extend({ namespace: z.string().describe("Where the Cluster is, and the Machines are created.") })
    .describe("The management cluster, in which Cluster API runs."),
  infrastructureMachineTemplate: machineTemplateSchema.optional().describe("The base template of all types."),
  bootstrapConfigTemplate: rejectBootstrapTemplate("bootstrapConfigTemplate"),
  nodeTypes: nodeTypes(clusterApiType),
});
export type ClusterApiSpec = z.infer<typeof clusterApiSchema>;
