import { UsageError } from "@nodeyard/config";
import { toUnixSeconds } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { print, printJson, sanitize, warn } from "../terminal.ts";
import { formatReportCsv, formatReportTable } from "./format.ts";
import { buildReport, type Report } from "./report.ts";
import { fetchSources } from "./sources.ts";
import { isFailure } from "./warnings.ts";
import { parseTime, resolveWindow } from "./window.ts";

const PRINTERS = new Map<string, (report: Report) => unknown>([
  ["table", (report) => print(formatReportTable(report))],
  ["json", printJson],
  ["csv", (report) => process.stdout.write(formatReportCsv(report))],
]);

export const usage = defineCommand({
  summary: "Show machine-hours and cost by tenant, pool and type, gone machines included.",
  details:
    "A TIME is an age (30d, 12h), a month (2027-01), a date (2027-01-31) or a time (2027-01-31T08:00), in UTC unless it\nhas an offset. The exit status is 1 if a record is missing or cannot be read.",
  options: {
    since: { value: "TIME", help: "where the window begins (default: 30d)" },
    until: { value: "TIME", help: "where it ends; a month or date ends it at its first second (default: now)" },
    tenant: { value: "NAME", help: "only the tenants of this name" },
    namespace: { value: "NAME", short: "n", help: "only the tenant that is installed there, or has its claims there" },
    "all-namespaces": { short: "A", help: "every tenant, which is the default" },
    output: { value: "FORMAT", short: "o", help: "table, json or csv (default: table)" },
    ...CLUSTER_OPTIONS,
  },
  async run(_, options) {
    const printReport = PRINTERS.get(options.output ?? "table");
    if (!printReport) throw new UsageError(`--output "${options.output}" is not supported. Write table, json or csv.`);
    const [since, until] = [parseTime("--since", options.since ?? "30d"), parseTime("--until", options.until ?? "0s")];
    const namespace = options["all-namespaces"] ? undefined : options.namespace;

    const { client } = await connectToHost(options);
    const sources = await fetchSources(client, namespace !== undefined);
    const now = sources.now ?? toUnixSeconds(Date.now());
    const report = buildReport(sources, {
      window: resolveWindow(since, until, now),
      now,
      tenant: options.tenant,
      namespace,
    });
    printReport(report);
    for (const { message } of report.warnings) warn(`Warning: ${sanitize(message).replace(/\s+/g, " ")}`);
    return report.warnings.some(isFailure) ? 1 : 0;
  },
});
