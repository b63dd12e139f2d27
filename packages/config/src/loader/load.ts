import { closeSync, openSync, readSync } from "node:fs";
import type * as z from "zod";
import { checkChartKeys } from "../common/schema.ts";
import { UsageError } from "../usage-error.ts";
import { parseYamlSource, type YamlSource } from "../yaml/source.ts";
import { getTextPaths, restoreSpellings } from "./text-paths.ts";
import { formatPath, type Problem, toProblems } from "./zod-issues.ts";

/** The most that a ConfigMap can hold. */
const MAX_BYTES = 1024 * 1024;
const MAX_PROBLEMS = 10;

export interface ConfigRules<Config> {
  schema: z.ZodType<Config>;
  /** For rules that need more than the file, such as the service's namespace, or the forms in which it is written. */
  check?: (config: Config, written: unknown) => Problem[];
}

/** Reads a config file. Every problem in it is a line of one UsageError: file, line, key, cause and mend. */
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

export function limitLines(lines: string[]): string[] {
  const hidden = lines.length - MAX_PROBLEMS;
  return hidden > 0 ? [...lines.slice(0, MAX_PROBLEMS), `... and ${hidden} more.`] : lines;
}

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

/** In the order of the file. */
export function locateProblems(
  source: YamlSource,
  problems: Problem[],
): { line: number; key: string; message: string }[] {
  return problems
    .map(({ path, message }) => ({ line: source.findLine(path), key: formatPath(path) || "the file", message }))
    .sort((a, b) => a.line - b.line);
}

/** A file as people save it. */
export function readText(file: string): string {
  let bytes: Buffer;
  try {
    bytes = readStart(file, MAX_BYTES + 1);
  } catch (error) {
    throw new UsageError(`${file}: cannot be read (${(error as NodeJS.ErrnoException).code}). Check the path.`);
  }
  if (bytes.length > MAX_BYTES) throw new UsageError(`${file}: is larger than 1 MiB. Check that it is the right file.`);
  // Windows PowerShell redirects output as UTF-16. The decoder drops any byte-order mark.
  const mark = bytes.subarray(0, 2).toString("hex");
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, "\n");
}

/** It stops there, because a file may be huge and a pipe may have no end. */
function readStart(file: string, size: number): Buffer {
  const descriptor = file === "-" ? 0 : openSync(file, "r");
  const bytes = Buffer.alloc(size);
  let [length, count] = [0, 0];
  try {
    do {
      count = readSync(descriptor, bytes, length, size - length, null);
      length += count;
    } while (count > 0 && length < size);
  } finally {
    if (file !== "-") closeSync(descriptor);
  }
  return bytes.subarray(0, length);
}
