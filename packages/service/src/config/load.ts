import { readFileSync } from "node:fs";
import type * as z from "zod";
import { UsageError } from "../usage-error.ts";
import { formatPath, type Problem, problemsOf } from "./problems.ts";
import { restoreSpellings, textPathsOf } from "./text-paths.ts";
import { parseYamlSource, type YamlSource } from "./yaml-source.ts";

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
  restoreSpellings(source, () => textPathsOf(rules.schema));
  const { config, problems } = judgeConfig(source.value, rules);
  if (config !== undefined && problems.length === 0) return config;

  const lines = locate(source, problems).map(({ line, key, message }) => `${file}:${line}: ${key}: ${message}`);
  const hidden = lines.splice(MAX_PROBLEMS).length;
  throw new UsageError([...lines, ...(hidden > 0 ? [`... and ${hidden} more.`] : [])].join("\n"));
}

export function judgeConfig<Config>(
  value: unknown,
  { schema, check }: ConfigRules<Config>,
): { config?: Config; problems: Problem[] } {
  const result = schema.safeParse(value, { reportInput: true });
  return result.success
    ? { config: result.data, problems: check?.(result.data, value) ?? [] }
    : { problems: problemsOf(schema, result.error.issues) };
}

/** In the order of the file. */
export function locate(source: YamlSource, problems: Problem[]): { line: number; key: string; message: string }[] {
  return problems
    .map(({ path, message }) => ({ line: source.lineOf(path), key: formatPath(path) || "the file", message }))
    .sort((a, b) => a.line - b.line);
}

/** A file as people save it. */
export function readText(file: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file === "-" ? 0 : file);
  } catch (error) {
    throw new UsageError(`${file}: cannot be read (${(error as NodeJS.ErrnoException).code}). Check the path.`);
  }
  if (bytes.length > MAX_BYTES) throw new UsageError(`${file}: is larger than 1 MiB. Check that it is the right file.`);
  // Windows PowerShell redirects output as UTF-16. The decoder drops any byte-order mark.
  const mark = bytes.subarray(0, 2).toString("hex");
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, "\n");
}
