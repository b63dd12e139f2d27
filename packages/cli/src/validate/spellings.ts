// A service keeps the spelling of an unquoted value, but a file reaches it through Helm or kubectl, which do not.
import {
  findTextPath,
  formatPath,
  getTextPaths,
  type Problem,
  type TextPath,
  UNQUOTED_NUMBER_MESSAGE,
  type YamlSource,
} from "@nodeyard/config";
import { CHARTS, getChart } from "@nodeyard/config/charts";

/** It leaves out the values that have a `known` problem. */
export function checkSpellings(source: YamlSource, textPaths: TextPath[], known: Problem[]): Problem[] {
  const reported = new Set(known.map(({ path }) => formatPath(path)));
  return source.findUnquoted().flatMap(({ path, spelling, kind }) => {
    if (["true", "false"].includes(spelling) || !findTextPath(textPaths, path) || reported.has(formatPath(path)))
      return [];
    const booleanMessage = `is ${spelling}, which Helm and kubectl read as ${/^(y|t|on)/i.test(spelling)}. Put it in quotes.`;
    return { path, message: kind === "number" ? UNQUOTED_NUMBER_MESSAGE : booleanMessage };
  });
}

/** Includes those of its subcharts. */
export function getChartTextPaths(name: string): TextPath[] {
  const { schema } = getChart(name);
  const subcharts = Object.keys(CHARTS).filter((key) => key in schema.shape);
  return [...getTextPaths(schema), ...subcharts.flatMap((key) => nestTextPaths([key], getChartTextPaths(key)))];
}

export function nestTextPaths(parents: string[], paths: TextPath[]): TextPath[] {
  return paths.map((path) => ({ ...path, steps: [...parents, ...path.steps] }));
}
