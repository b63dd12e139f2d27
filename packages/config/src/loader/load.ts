import type * as z from "zod";
import { checkChartKeys } from "../common/schema.ts";
import { formatPath, type Problem } from "../problem.ts";
import { UsageError } from "../usage-error.ts";
import { parseYamlSource, type YamlSource } from "../yaml/source.ts";
import { readText } from "./read-text.ts";
import { getTextPaths, restoreSpellings } from "./text-paths.ts";
import { toProblems } from "./zod-issues.ts";

const MAX_PROBLEMS = 10;

export interface ConfigRules<Config> {
  schema: z.ZodType<Config>;
  /** For rules that need more than the file, such as the service's namespace, or the forms in which it is written. */
  check?: (config: Config, written: unknown) => Problem[];
}

/** Reads a config file. Every problem in it is a line of one UsageError: file, line, key, cause and fix. */
export function loadConfig<Config>(file: string | undefined, rules: ConfigRules<Config>): Config {
  return file === undefined ? parseConfig("no --config", "", rules) : parseConfig(file, readText(file), rules);
}

export function parseConfig<Config>(file: string, text: string, rules: ConfigRules<Config>): Config {
  const source = parseYamlSource(file, text);
  restoreSpellings(source, () => getTextPaths(rules.schema));
  const { config, problems } = validateConfig(source.value, rules);
  if (config !== undefined && problems.length === 0) return config;

  const lines = locateProblems(source, problems).map(({ line, key, message }) => `${file}:${line}: ${key}: ${message}`);
  throw new UsageError(limitLines(lines).join("\n"));
}

/** Keeps the first ten lines, and counts the others. */
export function limitLines(lines: string[]): string[] {
  const hidden = lines.length - MAX_PROBLEMS;
  return hidden > 0 ? [...lines.slice(0, MAX_PROBLEMS), `... and ${hidden} more.`] : lines;
}

/** For values that are already parsed. It returns the problems, and throws none. */
export function validateConfig<Config>(
  value: unknown,
  { schema, check }: ConfigRules<Config>,
): { config?: Config; problems: Problem[] } {
  const result = schema.safeParse(value, { reportInput: true });
  const ignored = checkChartKeys(schema, value);
  return result.success
    ? { config: result.data, problems: [...ignored, ...(check?.(result.data, value) ?? [])] }
    : { problems: [...ignored, ...toProblems(schema, result.error.issues)] };
}

/** Adds each problem's line, and sorts them by it. */
export function locateProblems(
  source: YamlSource,
  problems: Problem[],
): { line: number; key: string; message: string }[] {
  return problems
    .map(({ path, message }) => ({ line: source.findLine(path), key: formatPath(path) || "the file", message }))
    .sort((a, b) => a.line - b.line);
}
