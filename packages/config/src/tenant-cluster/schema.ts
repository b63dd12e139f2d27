// The values of charts/tenant-cluster.
import { isMap } from "@nodeyard/types";
import * as z from "zod";
import { configSchema as cloudController } from "../cloud-controller.ts";
import { chartValues } from "../common/chart-values.ts";
import { serviceConfig } from "../common/schema.ts";
import { VCLUSTER_KEYS } from "../common/vcluster-keys.ts";
import { configSchema as shim } from "../karpenter-shim/schema.ts";
import { validateConfig } from "../loader/load.ts";
import type { Problem } from "../problem.ts";
import { findConflicts } from "./checks.ts";
import { findMalformedValues, findUnsupportedKeys } from "./key-checks.ts";
import { fillDefaults, SETTINGS } from "./settings.ts";
import { UNSUPPORTED_KEYS } from "./unsupported-keys.ts";

const foreignKey = z.unknown().optional();

/** The keys below `prefix`. Those that are refused take any value here, so that the refusal can give their fix. */
function buildShape(prefix: string, paths: string[]): Record<string, z.ZodType> {
  const below = paths.filter((path) => path.startsWith(prefix));
  const keys = new Set(below.map((path) => path.slice(prefix.length).replace(/[.[].*/, "")));
  const buildField = (path: string): z.ZodType =>
    SETTINGS[path] ??
    (path in UNSUPPORTED_KEYS ? foreignKey : z.strictObject(buildShape(`${path}.`, below)).optional());
  return Object.fromEntries([...keys].map((key) => [key, buildField(prefix + key)]));
}

export const OWN_SECTIONS = [...new Set(Object.keys(SETTINGS).map((path) => path.replace(/\..*/, "")))];

const { privateNodes, join, batch, repair, drain, providerNamespaces } = shim.shape;
export const SHIM_KEYS = { privateNodes, join, batch, repair, drain, providerNamespaces };
const CLOUD_KEYS = { loadBalancer: cloudController.shape.loadBalancer };

/** The chart hands these to the shim and cloud-controller. */
export const PASSED_KEYS = Object.keys({ ...SHIM_KEYS, ...CLOUD_KEYS });

const ownPaths = Object.keys({ ...SETTINGS, ...UNSUPPORTED_KEYS }).filter((path) =>
  OWN_SECTIONS.some((section) => path.startsWith(`${section}.`)),
);

const shape = {
  ...chartValues,
  ...buildShape("", ownPaths),
  ...SHIM_KEYS,
  ...CLOUD_KEYS,
  tenant: foreignKey,
  claimNamespace: shim.shape.claimNamespace.describe("For MachineClaims and join Secrets. Default: RELEASE-machines."),
};

export const valuesSchema = serviceConfig(shape).describe(
  `It also has ${Object.keys(SHIM_KEYS).join(", ")} of karpenter-shim, and loadBalancer of cloud-controller, whose back end is none or host here. replicas counts their pods, and is 1.`,
);

/** vCluster's sections that the chart accepts, and lists as having no effect. */
export const IGNORED_SECTIONS = VCLUSTER_KEYS.filter((key) => !(key in shape)).sort();

export function validateClusterValues(written: unknown, namespace: string): Problem[] {
  if (!isMap(written)) return validateConfig(written, { schema: valuesSchema }).problems;
  const values = fillDefaults(written);
  const problems = [
    ...validateConfig(values, { schema: valuesSchema }).problems,
    ...findUnsupportedKeys(values),
    ...findMalformedValues(values),
  ];
  if (problems.length > 0) return problems;

  const pick = (keys: object): object => Object.fromEntries(Object.keys(keys).map((key) => [key, values[key]]));
  return [
    ...findConflicts(values, namespace),
    ...validateConfig(pick(SHIM_KEYS), { schema: shim }).problems,
    ...validateConfig(pick(CLOUD_KEYS), { schema: cloudController }).problems,
  ];
}
