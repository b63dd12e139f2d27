// A release's values: files and --set, merged as Helm merges them, and validated.
import {
  formatPath,
  getValueAt,
  type KeyPath,
  limitLines,
  locateProblems,
  parseYamlSource,
  quoteNumbers,
  restoreSpellings,
  UsageError,
} from "@nodeyard/config";
import { getChart } from "@nodeyard/config/charts";
import { isMap } from "@nodeyard/types";
import { getChartTextPaths } from "../validate/spellings.ts";

export type Values = Record<string, unknown>;

export interface ValuesInput {
  chart: string;
  namespace: string;
  /** The paths from --values. */
  files: string[];
  /** The texts from --set. */
  settings: string[];
  readFile(this: void, path: string): string;
}

/** A mistake would otherwise show only in the log of a Job that is retried a thousand times. */
export function loadValues({ chart, namespace, files, settings, readFile }: ValuesInput): Values {
  const rules = getChart(chart);
  const sources = files.map((file) => ({ file, source: parseYamlSource(file, readFile(file)) }));
  for (const { file } of sources.filter(({ source }) => !isMap(source.value)))
    throw new UsageError(`${file}:1: the file: is not a map. Write keys and their values.`);
  const textPaths = getChartTextPaths(chart);
  for (const { source } of sources) restoreSpellings(source, () => textPaths);
  const values = [
    ...sources.map(({ source }) => source.value),
    ...settings.flatMap((list) => list.split(",")).map(parseSetting),
  ].reduce(mergeValues, {}) as Values;
  quoteNumbers(textPaths, values);
  const lines = rules.validate(values, namespace).map((problem) => {
    const origin = sources.findLast(({ source }) => hasPath(source.value, problem.path));
    const location = origin ? `${origin.file}:${locateProblems(origin.source, [problem])[0]?.line}: ` : "";
    return `${location}${formatPath(problem.path)}: ${problem.message}`;
  });
  const registry = `${chart === "nodeyard" ? "global.nodeyard." : ""}image.registry`;
  if (!getValueAt(values, registry))
    lines.push(`${registry}: is missing. No image is published: pass --set ${registry}=REGISTRY.`);
  if (lines.length > 0) throw new UsageError(limitLines(lines).join("\n"));
  return values;
}

function parseSetting(setting: string): unknown {
  const [, key, text = ""] = /^([\w.-]+)=([^{]*)$/.exec(setting) ?? [];
  if (!key)
    throw new UsageError(
      `--set "${setting}" is not understood. Write KEY.KEY=VALUE, and put lists into a file for --values.`,
    );
  const value: unknown = /^(true|false|0|[1-9]\d{0,14})$/.test(text) ? JSON.parse(text) : text;
  return key.split(".").reduceRight((inner, step) => ({ [step]: inner }), value);
}

/** As Helm merges: maps by key, and all else whole. */
export function mergeValues(base: unknown, override: unknown): unknown {
  if (!isMap(base) || !isMap(override)) return override;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(override).map(([key, value]) => [key, mergeValues(base[key], value)])),
  };
}

/** Unlike `getValueAt`, it follows list indexes and keys that hold dots. */
function hasPath(values: unknown, path: KeyPath): boolean {
  return path.reduce((parent, key) => (parent as Values | undefined)?.[String(key)], values) !== undefined;
}
