import { readText } from "@nodeyard/config";
import { getChart } from "@nodeyard/config/charts";
import { defineCommand } from "../command.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import { formatReport, validateFiles } from "./report.ts";

export const validate = defineCommand({
  summary: "Check chart values and nodeyard's resources, offline.",
  operands: "FILE...",
  details:
    "The chart is detected from the keys of the values. For a hosted control plane, pass --chart tenant-cluster.\nThe FILE - is standard input. It exits with 0 if every file is valid, 1 on a problem, and 2 on bad use.",
  options: {
    chart: { value: "NAME", help: "the chart that the values are for" },
    namespace: { value: "NAME", short: "n", help: "where it will be installed (default: nodeyard)" },
    ...OUTPUT_OPTION,
  },
  run(files, options) {
    const isJson = isJsonOutput(options);
    // An unknown chart is bad use, also where no file holds values.
    if (options.chart) getChart(options.chart);
    const reports = validateFiles(
      files.map((file) => ({ file, text: readText(file) })),
      options,
    );
    if (isJson) printJson(reports);
    else for (const report of reports) print(formatReport(report));
    return reports.some(({ problems }) => problems.length > 0) ? 1 : 0;
  },
});
