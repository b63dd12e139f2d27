import { field } from "@nodeyard/types";
import * as z from "zod";

const image = z.strictObject({
  registry: z.string().optional().describe("Where you pushed the images, such as registry.example/nodeyard."),
  tag: field.text.optional().describe("Default: the chart's appVersion."),
  pullPolicy: z.enum(["Always", "IfNotPresent", "Never"]).optional(),
  pullSecrets: z.array(z.string()).optional().describe("The names of Secrets in the release's namespace."),
});

const stringMap = z.record(z.string(), field.text);

const serviceAccount = z.strictObject({
  create: z.boolean().optional().describe("With false, it must exist already. It still gets its roles. Default: true."),
  name: z.string().optional().describe("Default: the name of the Deployment."),
  annotations: stringMap.optional(),
  automount: z
    .boolean()
    .optional()
    .describe("Its automountServiceAccountToken. The service's own pods always get a token."),
});

const pod = z.strictObject({
  labels: stringMap.optional(),
  annotations: stringMap.optional(),
  serviceAccount: serviceAccount.optional(),
  nodeSelector: z.record(z.string(), z.string()).optional(),
  tolerations: z.array(field.anyMap).optional(),
  affinity: field.anyMap.optional(),
  onKarpenterNodes: z
    .boolean()
    .optional()
    .describe("Allows nodes that a Karpenter owns, for a host that has no others."),
  priorityClassName: z.string().optional(),
  hostAliases: z.array(field.anyMap).optional(),
  resources: field.anyMap.optional().describe("The resources of each container."),
});

const metrics = z.strictObject({
  serviceMonitor: z.boolean().optional().describe("For the Prometheus Operator."),
  alerts: z.boolean().optional().describe("A PrometheusRule. It needs serviceMonitor."),
  labels: stringMap.optional().describe("Put on both, for a Prometheus that selects by them."),
  dashboard: z
    .boolean()
    .optional()
    .describe("A ConfigMap for Grafana's sidecar. It shows all releases: set it in one."),
});

const networkPolicy = z.strictObject({
  enabled: z.boolean().optional(),
  metricsFrom: z
    .array(field.anyMap)
    .optional()
    .describe("The peers that may scrape. Default: the release's namespace."),
  egress: z
    .array(field.anyMap)
    .optional()
    .describe("If set, the only egress that is allowed. Include DNS and every API server."),
});

const hooks = z.strictObject({
  upgradeCrds: z.boolean().optional().describe("Before an install or upgrade. Default: true."),
  guardUninstall: z
    .boolean()
    .optional()
    .describe(
      "Runs a hook before an uninstall. It fails while machines or load balancers exist, unregisters the webhook, and returns shared nodes to vCluster. Default: true.",
    ),
});

const alias = <Schema extends z.ZodType>(schema: Schema, key: string): z.ZodOptional<Schema> =>
  schema.optional().describe(`The same as pod.${key}.`);

const deletionGuard = z
  .boolean()
  .optional()
  .describe("Makes the admission policies that refuse to delete a namespace or a CRD in use. Default: true.");

/** Values that only a chart reads. They are in the service's schema so that its config can be the values, whole. */
export const chartValues = {
  image: image.optional(),
  library: field.anyMap.optional().describe("Helm adds this for the library chart."),
  replicas: z.int().min(0).optional().describe("Default: 2."),
  pod: pod.optional().describe("The service's own pods."),
  affinity: alias(field.anyMap, "affinity"),
  podAnnotations: alias(stringMap, "annotations"),
  podLabels: alias(stringMap, "labels"),
  priorityClassName: alias(z.string(), "priorityClassName"),
  serviceAccount: alias(serviceAccount.loose(), "serviceAccount"),
  metrics: metrics.optional(),
  networkPolicy: networkPolicy.optional(),
  hooks: hooks.optional(),
  deletionGuard,
};
