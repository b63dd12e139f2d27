import { locateProblems, parseYamlSources, readText, UsageError } from "@nodeyard/config";
import { getChart } from "@nodeyard/config/charts";
import * as z from "zod";
import { command } from "../command.ts";
import { OUTPUT_OPTION, plain, print, printJson, styled, wantsJson } from "../terminal.ts";
import { isOurs, problemsOfResource, textPathsOfResource } from "./resources.ts";
import { checkSpellings, nestTextPaths } from "./spellings.ts";
import { type Judgement, judgeValues } from "./values.ts";

interface Report {
  file: string;
  /** What each of its documents was taken for. */
  documents: string[];
  problems: { line?: number; key?: string; message: string }[];
  /** What a vcluster.yaml comes to, and the keys that are left to vCluster. */
  notes?: string[];
}

/** For each file. */
const MAX_PROBLEMS = 50;

interface Hints {
  chart?: string;
  namespace?: string;
}

export const validate = command({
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
    const isJson = wantsJson(options);
    if (options.chart) getChart(options.chart);
    const reports = files.map((file) => reportOn(file, readText(file), options));
    if (isJson) printJson(reports);
    else for (const report of reports) print(describe(report));
    return reports.some(({ problems }) => problems.length > 0) ? 1 : 0;
  },
});

function describe({ file, documents, problems, notes = [] }: Report): string {
  if (problems.length === 0) {
    const verdict = `${file}: ${styled("green", "ok")}: ${plain(documents.join("; ")) || "empty"}`;
    return [verdict, ...notes.map((note) => `  ${plain(note)}`)].join("\n");
  }
  const lines = problems.map(
    ({ line, key, message }) =>
      `${styled("red", line ? `${file}:${line}:` : `${file}:`)} ${plain(key ? `${key}: ${message}` : message)}`,
  );
  return lines.join("\n");
}

function reportOn(file: string, text: string, hints: Hints): Report {
  try {
    const judged = parseYamlSources(file, text).map((source) => ({ source, ...judge(source.value, hints) }));
    const notes = judged.flatMap((document) => document.notes ?? []);
    const problems = judged.flatMap(({ source, problems: known, textPaths }) =>
      locateProblems(source, [...known, ...checkSpellings(source, textPaths, known)]),
    );
    const hidden = problems.splice(MAX_PROBLEMS).length;
    return {
      file,
      documents: judged.map(({ taken }) => taken),
      problems: hidden > 0 ? [...problems, { message: `... and ${hidden} more.` }] : problems,
      notes: notes.length > 0 ? notes : undefined,
    };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const [, line, message = ""] = /^:(?:(\d+):)? (.*)/s.exec(error.message.slice(file.length)) ?? [];
    return { file, documents: [], problems: [{ line: line ? Number(line) : undefined, message }] };
  }
}

function judge(value: unknown, hints: Hints): Judgement {
  const object = z.record(z.string(), z.unknown()).safeParse(value).data ?? {};
  if (object.kind === "List" && Array.isArray(object.items)) {
    const items = object.items.map((item) => judge(item, hints));
    const problems = items.flatMap((item, index) =>
      item.problems.map(({ path, message }) => ({ path: ["items", index, ...path], message })),
    );
    const textPaths = nestTextPaths(["items", "[]"], [...new Set(items.flatMap((item) => item.textPaths))]);
    return { taken: items.map(({ taken }) => taken).join("; "), problems, textPaths };
  }
  if (isOurs(object))
    return { taken: String(object.kind), problems: problemsOfResource(object), textPaths: textPathsOfResource(object) };
  if ("apiVersion" in object && "kind" in object)
    return {
      taken: `${String(object.kind)}, which is not nodeyard's and was not checked`,
      problems: [],
      textPaths: [],
    };
  return judgeValues(value, hints.chart, hints.namespace ?? "nodeyard");
}
