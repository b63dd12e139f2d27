import {
  CLAIM_DEFINITIONS,
  type Definition,
  field,
  isMap,
  nodeEnvironmentDefinition,
  placementPolicyDefinition,
} from "@nodeyard/types";
import * as z from "zod";
import { configSchema as cloudController } from "../cloud-controller.ts";
import { chartValues } from "../common/chart-values.ts";
import { checkPodSettings, isEmpty, POD_ALIASES } from "../common/helm-keys.ts";
import { tenantSchema } from "../common/schema.ts";
import { getValueAt } from "../common/vcluster-keys.ts";
import { configSchema as shim } from "../karpenter-shim/schema.ts";
import { validateConfig } from "../loader/load.ts";
import type { Problem } from "../loader/zod-issues.ts";
import { configSchema as metalProvider } from "../metal-provider.ts";
import { checkConfig, configSchema as webhook } from "../placement-webhook/schema.ts";
import { checkSharedNodes, sharedNodesSchema } from "../shared-nodes/schema.ts";
import { findClosest } from "../suggestion.ts";
import { configSchema as tofuProvider } from "../tofu-provider.ts";
import { UsageError } from "../usage-error.ts";
import { configSchema as vmProvider } from "../vm-provider.ts";

export interface Chart {
  schema: z.ZodObject;
  /** The host's CRDs that it ships. */
  definitions: Definition[];
  /** What its service would say of these values, when installed in that namespace. */
  validate(values: unknown, namespace: string): Problem[];
}

function defineChart<Config>(
  schema: z.ZodObject & z.ZodType<Config>,
  definitions: Definition[],
  check?: (config: Config, flags: { namespace: string }, written: unknown) => Problem[],
): Chart {
  return {
    schema,
    definitions,
    validate: (values, namespace) =>
      validateConfig<Config>(values, { schema, check: (config) => check?.(config, { namespace }, values) ?? [] })
        .problems,
  };
}

const SERVICE_CHARTS: Record<string, Chart> = {
  "placement-webhook": defineChart(webhook, [placementPolicyDefinition], checkConfig),
  "node-syncer": defineChart(sharedNodesSchema, [placementPolicyDefinition], checkSharedNodes),
  "karpenter-shim": defineChart(shim, CLAIM_DEFINITIONS),
  "vm-provider": defineChart(vmProvider, CLAIM_DEFINITIONS),
  "tofu-provider": defineChart(tofuProvider, [...CLAIM_DEFINITIONS, nodeEnvironmentDefinition]),
  "metal-provider": defineChart(metalProvider, CLAIM_DEFINITIONS),
  "cloud-controller": defineChart(cloudController, []),
};

const flag = (meaning: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(meaning);
const { image, pod, metrics, networkPolicy, hooks, deletionGuard } = chartValues;
const { affinity, podAnnotations, podLabels, priorityClassName } = chartValues;
// Services that shared an account would have each other's rights.
const serviceAccount = pod.unwrap().shape.serviceAccount.unwrap().omit({ name: true }).optional();

/** Helm shows a subchart only `global` and its own section. The template checks.yaml says the same. */
const refuseAtTop = (key: string): z.ZodType =>
  z
    .unknown()
    .refine(
      isEmpty,
      `has no effect here. Write global.nodeyard.${key} for every service, or put it under a chart's name.`,
    )
    .optional();

const umbrellaSchema = z.strictObject({
  sharedNodes: z
    .strictObject({ host: flag("placement-webhook."), tenant: flag("node-syncer and kubelet-proxy.") })
    .optional(),
  autoNodes: z
    .strictObject({
      host: flag("The providers."),
      tenant: flag("karpenter-shim."),
      cloudController: flag("cloud-controller, for that shim's machines."),
    })
    .optional(),
  providers: z
    .partialRecord(z.enum(["vm", "tofu", "metal"]), z.boolean())
    .optional()
    .describe("vm, tofu and metal. Each follows autoNodes.host unless it is set."),
  dashboard: flag("A ConfigMap for Grafana's sidecar. It shows all releases: set it in one."),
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
  ...Object.fromEntries(Object.keys(POD_ALIASES).map((key) => [key, refuseAtTop(key)])),
  ...Object.fromEntries(
    Object.keys(SERVICE_CHARTS).map((name) => [name, field.anyMap.optional().describe("That chart's values.")]),
  ),
});

const umbrella: Chart = {
  ...defineChart(umbrellaSchema, []),
  validate(values, namespace) {
    const own = validateConfig(values, { schema: umbrellaSchema }).problems;
    const parts = Object.entries(field.anyMap.safeParse(values).data ?? {}).filter(
      ([name, part]) => part && Object.hasOwn(SERVICE_CHARTS, name),
    );
    const nested = parts.flatMap(([name, part]) =>
      getChart(name)
        .validate(part, namespace)
        .map(({ path, message }) => ({ path: [name, ...path], message })),
    );
    const shared = getValueAt(values, "global.nodeyard");
    const global = (isMap(shared) ? checkPodSettings(shared) : []).map(({ path, message }) => ({
      path: ["global", "nodeyard", ...path],
      message,
    }));
    return [...own, ...global, ...nested];
  },
};

export const CHARTS: Record<string, Chart> = { ...SERVICE_CHARTS, nodeyard: umbrella };

export const HOST_DEFINITIONS = [...new Set(Object.values(CHARTS).flatMap(({ definitions }) => definitions))];

export function getChart(name: string): Chart {
  const names = Object.keys(CHARTS);
  const found = names.includes(name) ? CHARTS[name] : undefined;
  if (!found)
    throw new UsageError(
      `"${name}" is not a chart. Write ${findClosest(name, names) ?? `one of ${names.join(", ")}`}.`,
    );
  return found;
}
