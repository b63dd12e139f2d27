import { FileError, locateProblems, parseYamlSources, readText } from "@nodeyard/config";
import { getChart } from "@nodeyard/config/charts";
import * as z from "zod";
import { defineCommand } from "../command.ts";
import { applyStyle, isJsonOutput, OUTPUT_OPTION, print, printJson, sanitize } from "../terminal.ts";
import { getResourceTextPaths, isNodeyardResource, validateResource } from "./resources.ts";
import { checkSpellings, nestTextPaths } from "./spellings.ts";
import { type DocumentResult, validateValues } from "./values.ts";

interface FileReport {
  file: string;
  /** What each of its documents was taken for. */
  documents: string[];
  problems: { line?: number; key?: string; message: string }[];
  /** What a vcluster.yaml comes to, and the keys that are left to vCluster. */
  notes?: string[];
}

/** For each file. */
const MAX_PROBLEMS = 50;

interface ValidateOptions {
  chart?: string;
  namespace?: string;
}

export const validate = defineCommand({
  summary: "Check charts' values and nodeyard's resources, offline.",
  operands: "FILE...",
  details:
    "Values are checked for the chart whose keys they have. - is standard input.\nIt exits with 0 if all is well, 1 on a problem, and 2 on bad use.",
  options: {
    chart: { value: "NAME", help: "the chart that the values are for" },
    namespace: { value: "NAME", short: "n", help: "where it will be installed (default: nodeyard)" },
    ...OUTPUT_OPTION,
  },
  run(files, options) {
    const isJson = isJsonOutput(options);
    if (options.chart) getChart(options.chart);
    const reports = files.map((file) => validateFile(file, readText(file), options));
    if (isJson) printJson(reports);
    else for (const report of reports) print(formatReport(report));
    return reports.some(({ problems }) => problems.length > 0) ? 1 : 0;
  },
});

function formatReport({ file, documents, problems, notes = [] }: FileReport): string {
  if (problems.length === 0) {
    const verdict = `${file}: ${applyStyle("green", "ok")}: ${sanitize(documents.join("; ")) || "empty"}`;
    return [verdict, ...notes.map((note) => `  ${sanitize(note)}`)].join("\n");
  }
  const lines = problems.map(
    ({ line, key, message }) =>
      `${applyStyle("red", line ? `${file}:${line}:` : `${file}:`)} ${sanitize(key ? `${key}: ${message}` : message)}`,
  );
  return lines.join("\n");
}

function validateFile(file: string, text: string, options: ValidateOptions): FileReport {
  try {
    const judged = parseYamlSources(file, text).map((source) => ({
      source,
      ...validateDocument(source.value, options),
    }));
    const notes = judged.flatMap((document) => document.notes ?? []);
    const problems = judged.flatMap(({ source, problems: known, textPaths }) =>
      locateProblems(source, [...known, ...checkSpellings(source, textPaths, known)]),
    );
    const hidden = problems.splice(MAX_PROBLEMS).length;
    return {
      file,
      documents: judged.map(({ description: taken }) => taken),
      problems: hidden > 0 ? [...problems, { message: `... and ${hidden} more.` }] : problems,
      notes: notes.length > 0 ? notes : undefined,
    };
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    return { file, documents: [], problems: [{ line: error.line, message: error.detail }] };
  }
}

function validateDocument(value: unknown, options: ValidateOptions): DocumentResult {
  const object = z.record(z.string(), z.unknown()).safeParse(value).data ?? {};
  if (object.kind === "List" && Array.isArray(object.items)) {
    const items = object.items.map((item) => validateDocument(item, options));
    const problems = items.flatMap((item, index) =>
      item.problems.map(({ path, message }) => ({ path: ["items", index, ...path], message })),
    );
    const textPaths = nestTextPaths(["items", "[]"], [...new Set(items.flatMap((item) => item.textPaths))]);
    return { description: items.map(({ description: taken }) => taken).join("; "), problems, textPaths };
  }
  if (isNodeyardResource(object))
    return {
      description: String(object.kind),
      problems: validateResource(object),
      textPaths: getResourceTextPaths(object),
    };
  if ("apiVersion" in object && "kind" in object)
    return {
      description: `${String(object.kind)}, which is not nodeyard's and was not checked`,
      problems: [],
      textPaths: [],
    };
  return validateValues(value, options.chart, options.namespace ?? "nodeyard");
}
