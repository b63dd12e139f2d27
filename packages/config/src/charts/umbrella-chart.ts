// charts/nodeyard, which has every service's chart as a subchart.
import { field, isMap } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "../common/chart-values.ts";
import { checkPodSettings, isEmpty, POD_ALIASES } from "../common/helm-keys.ts";
import { tenantSchema } from "../common/schema.ts";
import { getValueAt } from "../common/vcluster-keys.ts";
import { validateConfig } from "../loader/load.ts";
import { nestProblems, type Problem } from "../problem.ts";
import type { Chart } from "./chart.ts";
import { SERVICE_CHARTS } from "./service-charts.ts";

const toggle = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(description);
const { image, pod, metrics, networkPolicy, hooks, deletionGuard } = chartValues;
const { affinity, podAnnotations, podLabels, priorityClassName } = chartValues;
// Services that shared an account would have each other's permissions.
const serviceAccount = pod.unwrap().shape.serviceAccount.unwrap().omit({ name: true }).optional();

/** Helm shows a subchart only `global` and its own section. The template checks.yaml has the same rule. */
const rejectAtTopLevel = (key: string): z.ZodType =>
  z
    .unknown()
    .refine(
      isEmpty,
      `has no effect here. Write global.nodeyard.${key} for every service, or put it under a chart's name.`,
    )
    .optional();

const umbrellaSchema = z.strictObject({
  sharedNodes: z
    .strictObject({ host: toggle("placement-webhook."), tenant: toggle("node-syncer and kubelet-proxy.") })
    .optional(),
  autoNodes: z
    .strictObject({
      host: toggle("vm-provider, tofu-provider and metal-provider."),
      tenant: toggle("karpenter-shim."),
      cloudController: toggle("cloud-controller, for that shim's machines."),
    })
    .optional(),
  providers: z
    .partialRecord(z.enum(["vm", "tofu", "metal", "capi"]), z.boolean())
    .optional()
    .describe("vm, tofu and metal follow autoNodes.host unless they are set. capi is off unless it is set."),
  dashboard: toggle("A ConfigMap for Grafana's sidecar. It shows all releases: set it in one."),
  global: z
    .looseObject({
      nodeyard: z
        .strictObject({
          image,
          pod: pod.unwrap().extend({ serviceAccount }).optional(),
          affinity,
          podAnnotations,
          podLabels,
          priorityClassName,
          serviceAccount,
          deletionGuard,
          networkPolicy,
          hooks,
          metrics: metrics.unwrap().omit({ dashboard: true }).optional(),
          tenant: tenantSchema,
          claimNamespace: field.dnsLabel.optional(),
        })
        .optional()
        .describe("For every service of the release. These win over a service's own values."),
    })
    .optional(),
  library: chartValues.library,
  ...Object.fromEntries(Object.keys(POD_ALIASES).map((key) => [key, rejectAtTopLevel(key)])),
  ...Object.fromEntries(
    Object.keys(SERVICE_CHARTS).map((name) => [name, field.anyMap.optional().describe("That chart's values.")]),
  ),
});

function checkGlobalValues(values: unknown): Problem[] {
  const global = getValueAt(values, "global.nodeyard");
  return isMap(global) ? nestProblems(["global", "nodeyard"], checkPodSettings(global)) : [];
}

function checkSubcharts(values: unknown, namespace: string): Problem[] {
  return Object.entries(isMap(values) ? values : {}).flatMap(([name, section]) => {
    const subchart = Object.hasOwn(SERVICE_CHARTS, name) ? SERVICE_CHARTS[name] : undefined;
    return subchart && section ? nestProblems([name], subchart.validate(section, namespace)) : [];
  });
}

export const UMBRELLA_CHART: Chart = {
  schema: umbrellaSchema,
  definitions: [],
  validate: (values, namespace) => [
    ...validateConfig(values, { schema: umbrellaSchema }).problems,
    ...checkGlobalValues(values),
    ...checkSubcharts(values, namespace),
  ],
};
