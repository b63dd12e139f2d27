import { limitLines, type OptionValues, readText, UsageError } from "@nodeyard/config";
import { groupBy } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import { type FileReport, formatReport } from "../validate/report.ts";
import { buildPlan } from "./build-plan.ts";
import { parseInputs, RefusedInput } from "./files.ts";
import { formatPlan } from "./format.ts";
import { fetchControlPlane, fetchHostObjects } from "./host.ts";
import type { Plan } from "./plan.ts";
import { buildTarget, findRelease } from "./target.ts";
import { listTenants } from "./tenants.ts";
import { checkValues, parseChartName } from "./values.ts";

const OPTIONS = {
  values: { value: "FILE", short: "f", repeats: true, help: "chart values or NodeProviders; - is standard input" },
  namespace: { value: "NAME", short: "n", help: "the namespace of the release that gets the values" },
  tenant: { value: "NAME", help: "its tenant, if the values and the namespace leave that open" },
  chart: { value: "NAME", help: "karpenter-shim, tenant-cluster or nodeyard (default: detected)" },
  ...OUTPUT_OPTION,
  ...CLUSTER_OPTIONS,
} as const;

export const plan = defineCommand({
  summary: "Show which machines new values or NodeProviders would add, replace or remove.",
  details:
    "It changes nothing. Pass all of a release's values, in the order in which Helm gets them.\nIt exits with 0 after a plan, 1 if the input would be refused or the host cannot be read, and 2 on bad use.",
  options: OPTIONS,
  async run(_, options) {
    const isJson = isJsonOutput(options);
    try {
      const result = await fetchPlan(options);
      return isJson ? printJson(result) : print(formatPlan(result));
    } catch (error) {
      if (!(error instanceof RefusedInput)) throw error;
      const files = mergeReports(error.reports);
      if (isJson) printJson({ files });
      else for (const report of files) print(limitLines(formatReport(report).split("\n")).join("\n"));
      return 1;
    }
  },
});

async function fetchPlan(options: OptionValues<typeof OPTIONS>): Promise<Plan> {
  const { values: files = [], namespace, tenant: name } = options;
  if (files.length === 0) throw new UsageError("There is nothing to plan. Pass --values FILE, or -f FILE.");
  if (files.filter((file) => file === "-").length > 1)
    throw new UsageError("Standard input can be read once. Pass -f - once.");
  const chart = parseChartName(options.chart);
  const { values, providers, notes } = parseInputs(files.map((file) => ({ file, text: readText(file) })));

  const { client, namespace: defaultNamespace } = await connectToHost(options);
  const host = await fetchHostObjects(client, namespace ?? defaultNamespace);
  const tenants = listTenants(host);
  const release =
    values.length > 0 ? findRelease(values, tenants, { name, namespace, defaultNamespace, chart }) : undefined;
  if (values.length > 0 && !release) {
    checkValues(values, "nodeyard", namespace ?? defaultNamespace);
    const message =
      "The values install no shim, because autoNodes.tenant is not true. A release that has one would lose it, and its machines would stay with no shim.";
    notes.push({ reason: "NoShim", message });
  }
  const controlPlane = release?.tenant.isHosted ? await fetchControlPlane(client, release.tenant) : undefined;
  const result = buildPlan(host, tenants, {
    providers,
    target: release && buildTarget(values, release, tenants, controlPlane),
  });
  return { ...result, notes: [...notes, ...result.notes] };
}

function mergeReports(reports: FileReport[]): Pick<FileReport, "file" | "documents" | "problems">[] {
  return [...groupBy(reports, ({ file }) => file)].map(([file, own]) => ({
    file,
    documents: [],
    problems: own.flatMap(({ problems }) => problems).sort((a, b) => (a.line ?? 0) - (b.line ?? 0)),
  }));
}
