import { chartValues, locate, parseYamlSources, type Problem, readText, UsageError } from "@nodeyard/service";
import * as z from "zod";
import { chartNamed, CHARTS } from "../charts.ts";
import { command } from "../command.ts";
import { OUTPUT_OPTION, plain, print, printJson, styled, wantsJson } from "../terminal.ts";
import { isOurs, problemsOfResource } from "./resources.ts";

interface Report {
  file: string;
  /** What each of its documents was taken for. */
  documents: string[];
  problems: { line?: number; key?: string; message: string }[];
}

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
    if (options.chart) chartNamed(options.chart);
    const reports = files.map((file) => reportOn(file, readText(file), options));
    if (isJson) printJson(reports);
    else for (const report of reports) print(describe(report));
    return reports.some(({ problems }) => problems.length > 0) ? 1 : 0;
  },
});

function describe({ file, documents, problems }: Report): string {
  if (problems.length === 0) return `${file}: ${styled("green", "ok")}: ${plain(documents.join("; ")) || "empty"}`;
  const lines = problems.map(
    ({ line, key, message }) =>
      `${styled("red", line ? `${file}:${line}:` : `${file}:`)} ${plain(key ? `${key}: ${message}` : message)}`,
  );
  return lines.join("\n");
}

function reportOn(file: string, text: string, hints: Hints): Report {
  try {
    const judged = parseYamlSources(file, text).map((source) => ({ source, ...judge(source.value, hints) }));
    return {
      file,
      documents: judged.map(({ taken }) => taken),
      problems: judged.flatMap(({ source, problems }) => locate(source, problems)),
    };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const [, line, message = ""] = /^:(?:(\d+):)? (.*)/s.exec(error.message.slice(file.length)) ?? [];
    return { file, documents: [], problems: [{ line: line ? Number(line) : undefined, message }] };
  }
}

function judge(value: unknown, hints: Hints): { taken: string; problems: Problem[] } {
  const object = z.record(z.string(), z.unknown()).safeParse(value).data ?? {};
  if (object.kind === "List" && Array.isArray(object.items)) {
    const items = object.items.map((item) => judge(item, hints));
    const problems = items.flatMap((item, index) =>
      item.problems.map(({ path, message }) => ({ path: ["items", index, ...path], message })),
    );
    return { taken: items.map(({ taken }) => taken).join("; "), problems };
  }
  if (isOurs(object)) return { taken: String(object.kind), problems: problemsOfResource(object) };
  if ("apiVersion" in object && "kind" in object)
    return { taken: `${String(object.kind)}, which is not nodeyard's and was not checked`, problems: [] };

  const charts = hints.chart ? [hints.chart] : chartsFor(object);
  const problems = charts.flatMap((name) => chartNamed(name).problemsIn(value, hints.namespace ?? "nodeyard"));
  return { taken: `values for ${charts.join(" and ")}`, problems };
}

/** The chart that reads most of the keys, and among equals the one that they suit best. A vcluster.yaml can be for two. */
function chartsFor(values: Record<string, unknown>): string[] {
  const keys = Object.keys(values).filter((key) => !(key in chartValues));
  if (keys.includes("sync") && keys.includes("privateNodes")) return ["node-syncer", "karpenter-shim"];
  const ranked = Object.entries(CHARTS).map(([name, chart]) => {
    const isRead = (key: string): boolean => {
      const field: unknown = chart.schema.shape[key];
      return field instanceof z.ZodType && !(field instanceof z.ZodOptional && field.unwrap() instanceof z.ZodUnknown);
    };
    return {
      name,
      read: keys.filter(isRead).length,
      problems: chart.schema.safeParse(values).error?.issues.length ?? 0,
    };
  });
  return ranked
    .sort((a, b) => b.read - a.read || a.problems - b.problems)
    .slice(0, 1)
    .map(({ name }) => name);
}
