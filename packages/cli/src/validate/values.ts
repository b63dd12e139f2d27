import {
  chartValues,
  findVClusterVersion,
  formatPath,
  getValueAt,
  isEmpty,
  POD_ALIASES,
  type Problem,
  type TextPath,
  VCLUSTER_KEYS,
} from "@nodeyard/config";
import { CHARTS, getChart, IGNORED_SECTIONS } from "@nodeyard/config/charts";
import { resolveSharedNodes, sharedNodesSchema } from "@nodeyard/config/shared-nodes";
import { field, formatSelector, formatToleration } from "@nodeyard/types";
import * as z from "zod";
import { getChartTextPaths } from "./spellings.ts";

export interface DocumentResult {
  /** What the document was recognised as. */
  description: string;
  problems: Problem[];
  textPaths: TextPath[];
  notes?: string[];
}

const SYNCER = "node-syncer";
const SHIM = "karpenter-shim";
const CLUSTER = "tenant-cluster";

export function validateValues(value: unknown, chart: string | undefined, namespace: string): DocumentResult {
  const values = field.anyMap.safeParse(value).data ?? {};
  const charts = chart ? [chart] : detectCharts(values);
  const problems = charts.flatMap((name) => getChart(name).validate(value, namespace));
  const version = findVClusterVersion(values);
  const vClusterKeys = version === "none" ? [] : Object.keys(values).filter((key) => VCLUSTER_KEYS.includes(key));
  const unreadKeys = vClusterKeys.filter(
    (key) => (version === "legacy" && key in POD_ALIASES) || !charts.some((name) => isReadByChart(name, key)),
  );
  const hasSharedNodes = problems.length === 0 && vClusterKeys.length > 0 && charts.includes(SYNCER);
  return {
    description: `values for ${charts.join(" and ")}`,
    problems: [
      ...new Map(problems.map((problem) => [`${formatPath(problem.path)} ${problem.message}`, problem])).values(),
    ],
    textPaths: charts.flatMap(getChartTextPaths),
    notes: charts.includes(CLUSTER)
      ? describeIgnoredSections(values)
      : [
          ...(hasSharedNodes ? [describeSharedNodes(value, namespace)] : []),
          ...(unreadKeys.length > 0 ? [`Left to vCluster: ${unreadKeys.join(", ")}.`] : []),
        ],
  };
}

/** No vCluster runs beside tenant-cluster, to which they could be left. */
function describeIgnoredSections(values: Record<string, unknown>): string[] {
  const present = IGNORED_SECTIONS.filter((key) => !isEmpty(values[key]));
  return present.length > 0 ? [`These are vCluster's, and have no effect here: ${present.join(", ")}.`] : [];
}

function describeSharedNodes(value: unknown, namespace: string): string {
  const { mode, isConfined, nodeSelector, tolerations } = resolveSharedNodes(sharedNodesSchema.parse(value), namespace);
  const pool = isConfined ? `confined to ${formatSelector(nodeSelector)}` : "not confined";
  const added = tolerations.length > 0 ? `, and tolerate ${tolerations.map(formatToleration).join(", ")}` : "";
  return `The mode is ${mode}. Pods are ${pool}${added}.`;
}

function isReadByChart(chart: string, key: string): boolean {
  const member: unknown = getChart(chart).schema.shape[key];
  return member instanceof z.ZodType && !(member instanceof z.ZodOptional && member.unwrap() instanceof z.ZodUnknown);
}

/** The chart that reads most of the keys, and among equals the one with the fewest problems. A vcluster.yaml can be for two. */
function detectCharts(values: Record<string, unknown>): string[] {
  // Its other keys are also in a file that is for vCluster and one of our services.
  if ("backups" in values) return [CLUSTER];
  const keys = Object.keys(values).filter((key) => !(key in chartValues));
  const ranked = Object.entries(CHARTS)
    .filter(([name]) => name !== CLUSTER)
    .map(([name, { schema }]) => ({
      name,
      read: keys.filter((key) => isReadByChart(name, key)).length,
      problems: schema.safeParse(values).error?.issues.length ?? 0,
    }));
  const most = Math.max(...ranked.map(({ read }) => read));
  const best = ranked.filter(({ read }) => read === most).sort((a, b) => a.problems - b.problems);
  const names = best.map(({ name }) => name);
  const isVClusterValues = findVClusterVersion(values) !== "none";
  // A chart that ignores vCluster's keys has no problem with them, and is not the one that is meant.
  if (!isVClusterValues || !names.includes(SYNCER)) return names.slice(0, 1);
  return getValueAt(values, "privateNodes") !== undefined && names.includes(SHIM) ? [SYNCER, SHIM] : [SYNCER];
}
