// From a chart's values to the config that the chart gives its shim.
import { parseRelease, type PoolSettings, resolvePoolSettings } from "@nodeyard/auto-nodes/pools";
import { getValueAt, locateProblems, UsageError } from "@nodeyard/config";
import { fillDefaults, getChart, SHIM_KEYS } from "@nodeyard/config/charts";
import { configSchema } from "@nodeyard/config/karpenter-shim";
import { isMap } from "@nodeyard/types";
import { mergeValues as mergeTwo } from "../manifests/values.ts";
import { checkSpellings } from "../validate/spellings.ts";
import { validateValues } from "../validate/values.ts";
import { locateInDocuments, readAsYaml11, RefusedInput, type ValuesDocument } from "./files.ts";

const CHART_NAMES = ["karpenter-shim", "tenant-cluster", "nodeyard"] as const;
export type ChartName = (typeof CHART_NAMES)[number];
export type Values = Record<string, unknown>;

export function parseChartName(name: string | undefined): ChartName | undefined {
  const found = CHART_NAMES.find((each) => each === name);
  if (found || name === undefined) return found;
  getChart(name);
  throw new UsageError(`The chart ${name} has no pools. Pass the values of one of ${CHART_NAMES.join(", ")}.`);
}

/** As Helm merges its --values: maps key by key, and anything else, a list or a null too, replaces. */
export function mergeValues(documents: unknown[]): unknown {
  return documents.find((document) => !isMap(document)) ?? documents.reduce(mergeTwo, {});
}

/** Undefined if both karpenter-shim and tenant-cluster take the keys. */
export function detectChart(values: unknown): ChartName | undefined {
  const has = (key: string): boolean => isMap(values) && key in values;
  if (["karpenter-shim", "autoNodes", "sharedNodes", "providers"].some(has)) return "nodeyard";
  return has("backups") || has("loadBalancer") ? "tenant-cluster" : undefined;
}

/** Undefined for the umbrella without its shim. */
export function getShimValues(values: unknown, chart: ChartName): Values | undefined {
  const all = isMap(values) ? values : {};
  if (chart === "tenant-cluster") {
    const externalCloudProvider = getValueAt(fillDefaults(all), "controlPlane.advanced.cloudControllerManager.enabled");
    const own = Object.fromEntries([...Object.keys(SHIM_KEYS), "claimNamespace"].map((key) => [key, all[key]]));
    return mergeValues([own, { join: { externalCloudProvider } }]) as Values;
  }
  if (chart === "nodeyard" && getValueAt(all, "autoNodes.tenant") !== true) return undefined;
  const own = chart === "nodeyard" ? all["karpenter-shim"] : all;
  const [claimNamespace, tenant = {}] = ["claimNamespace", "tenant"].map((key) =>
    getValueAt(all, `global.nodeyard.${key}`),
  );
  return mergeValues([{ claimNamespace }, isMap(own) ? own : {}, { tenant }]) as Values;
}

/** Throws what `validate` would say of them. Returns them as the chart gets them. */
export function checkValues(documents: ValuesDocument[], chart: ChartName, namespace: string): unknown {
  const { problems, textPaths } = validateValues(
    mergeValues(documents.map(({ source }) => source.value)),
    chart,
    namespace,
  );
  const misspelt = documents.map(({ file, source }) => ({
    file,
    documents: [],
    problems: locateProblems(source, checkSpellings(source, textPaths, problems)),
  }));
  const reports = [...locateInDocuments(documents, problems), ...misspelt].filter((each) => each.problems.length > 0);
  if (reports.length > 0) throw new RefusedInput(reports);
  return mergeValues(documents.map(({ source }) => readAsYaml11(source)));
}

export function resolveShimSettings(shimValues: Values, defaultClaimNamespace: string): PoolSettings {
  return resolvePoolSettings(configSchema.parse(shimValues), defaultClaimNamespace);
}

/** As `cluster.version` in the chart. */
export function getClusterVersion(values: Values): string | undefined {
  const k8s = getValueAt(fillDefaults(values), "controlPlane.distro.k8s");
  const written = getValueAt(k8s, "version") || getValueAt(k8s, "image.tag");
  return parseRelease(`v${String(written).replace(/^v/, "")}`);
}
