import { field, isMap } from "@nodeyard/types";
import * as z from "zod";
import type { Problem } from "../problem.ts";
import { checkHelmKeys, checkPodSettings } from "./helm-keys.ts";
import { allowOnlyEmpty, VCLUSTER_KEYS } from "./vcluster-keys.ts";

const common = { logLevel: z.enum(["debug", "info", "warn", "error"]).default("info") };
export type CommonConfig = z.infer<z.ZodObject<typeof common>>;

const foreignKey = z.unknown().optional();

/** A service's config: its own keys, checked strictly, in what may be a whole `vcluster.yaml`. */
export function serviceConfig<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<typeof common & Shape> {
  const isForeign = (name: string): boolean => !(name in shape);
  const placement = ["nodeSelector", "tolerations"].filter(isForeign);
  const foreign: object = {
    ...Object.fromEntries(
      [...VCLUSTER_KEYS, "global"]
        .filter(isForeign)
        .sort()
        .map((name) => [name, foreignKey]),
    ),
    ...Object.fromEntries(placement.map((name) => [name, allowOnlyEmpty(name)])),
  };
  return z.strictObject({ ...foreign, ...common, ...shape });
}

/** Checks Helm's common keys, if the schema is a chart's. It reads the values as written: defaults would hide whose file it is. */
export function checkChartKeys(schema: z.ZodType, written: unknown): Problem[] {
  const shape: Record<string, unknown> = schema instanceof z.ZodObject ? schema.shape : {};
  const isChartValues = shape.global === foreignKey && "pod" in shape;
  return isChartValues && isMap(written) ? [...checkHelmKeys(written), ...checkPodSettings(written)] : [];
}

export const tenantSchema = z
  .strictObject({
    name: field.dnsLabel.optional().describe("The virtual cluster's name. Default: its namespace."),
    namespace: field.dnsLabel.optional().describe("Its namespace on the host. Default: the service's own."),
    kubeconfigSecret: z
      .string()
      .optional()
      .describe("For the chart: a Secret with its kubeconfig under the key config."),
    isHost: z.boolean().optional().describe("For karpenter-shim's chart: the host itself gets the nodes."),
  })
  .prefault({});

export interface Tenant {
  name: string;
  namespace: string;
}

export function resolveTenant(written: z.infer<typeof tenantSchema>, serviceNamespace: string): Tenant {
  const namespace = written.namespace ?? serviceNamespace;
  return { name: written.name ?? namespace, namespace };
}
