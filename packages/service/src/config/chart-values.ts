import { field } from "@nodeyard/types";
import * as z from "zod";

const anyMap = z.record(z.string(), z.unknown());

/** Values that only a chart reads. They are in the service's schema so that its config can be the values, whole. */
export const chartValues = {
  image: z
    .strictObject({
      registry: z.string().optional().describe("Where you pushed the images, such as registry.example/nodeyard."),
      tag: field.text.optional().describe("Default: the chart's appVersion."),
      pullPolicy: z.enum(["Always", "IfNotPresent", "Never"]).optional(),
      pullSecrets: z.array(z.string()).optional(),
    })
    .optional(),
  library: anyMap.optional().describe("Helm adds this for the library chart."),
  replicas: z.int().min(0).optional(),
  pod: z
    .strictObject({
      nodeSelector: z.record(z.string(), z.string()).optional(),
      tolerations: z.array(anyMap).optional(),
      affinity: anyMap.optional(),
      priorityClassName: z.string().optional(),
      resources: anyMap.optional(),
    })
    .optional()
    .describe("The service's own pods."),
};
