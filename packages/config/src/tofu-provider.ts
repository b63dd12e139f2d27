import { field } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "./common/chart-values.ts";
import { serviceConfig } from "./common/schema.ts";

const strings = z.record(z.string(), field.text);

const runs = z.strictObject({
  as: z.enum(["jobs", "processes"]).optional().describe("Default: processes with --kubeconfig, else jobs."),
  max: z.int().min(1).default(8).describe("How many applies and destroys may run at once."),
  maxChecks: z
    .int()
    .min(1)
    .default(16)
    .describe("How many checks of machines whose nodes are not Ready may run besides. One namespace gets half."),
  podTemplate: field.anyMap
    .optional()
    .describe("The pod template of each Job. Its first container runs tofu-provider. The chart writes it."),
  serviceAccountAnnotations: strings.optional().describe("For the chart: workload identity."),
  podLabels: strings.optional().describe("For the chart."),
  env: strings.optional().describe("For the chart."),
  projectedToken: z
    .strictObject({ audience: z.string() })
    .optional()
    .describe("For the chart: a ServiceAccount token at /var/run/secrets/nodeyard/token."),
  cacheClaim: z.string().optional().describe("For the chart: a ReadWriteMany PVC in which all Jobs keep plugins."),
  resources: field.anyMap.optional().describe("For the chart."),
});

/** What to build is in the NodeProviders. */
export const configSchema = serviceConfig({
  ...chartValues,
  tofu: z.string().default("tofu").describe("The OpenTofu program, 1.10 or later."),
  cacheDirectory: z.string().optional().describe("For clones and plugins. Default: in the user's cache folder."),
  pluginMirror: z
    .string()
    .regex(/^(https:\/\/\S+|\/.*)$/, "is not a mirror. Write an https:// URL, or an absolute path.")
    .optional()
    .describe("Where all plugins come from, in place of their registries."),
  environmentIdleDelay: field.milliseconds
    .prefault("10m")
    .describe("How long a NodeEnvironment is kept after its last machine is deleted."),
  runs: runs.prefault({}),
});

export type Config = z.infer<typeof configSchema>;
