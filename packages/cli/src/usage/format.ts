import { formatCost } from "@nodeyard/types";
import { formatTable } from "../status/table.ts";
import { formatCsv } from "./csv.ts";
import type { Figures, Report } from "./report.ts";

const CSV_COLUMNS = [
  "tenant",
  "namespace",
  "pool",
  "provider",
  "type",
  "machineHours",
  "cost",
  "unpricedHours",
] as const;

export function formatReportTable({ since, until, rows, tenants, total }: Report): string {
  const window = `from ${since} to ${until}`;
  if (rows.length === 0) return `No machine-hours ${window}.`;
  const formatFigures = ({ machineHours, cost }: Figures): Record<string, string> => ({
    "MACHINE-HOURS": formatCost(machineHours),
    COST: cost === null ? "unknown" : formatCost(cost),
  });
  const formatTenant = ({ tenant, namespace }: Report["tenants"][number]): Record<string, string> => ({
    TENANT: tenant || "-",
    NAMESPACE: namespace,
  });
  const { "MACHINE-HOURS": hours, COST: cost } = formatFigures(total);
  return [
    formatTable(
      rows.map((row) => ({
        ...formatTenant(row),
        POOL: row.pool || "-",
        PROVIDER: row.provider,
        TYPE: row.type || "-",
        ...formatFigures(row),
      })),
    ),
    formatTable(tenants.map((row) => ({ ...formatTenant(row), ...formatFigures(row) }))),
    `Total ${window}: ${hours} machine-hours, cost ${cost}`,
  ].join("\n\n");
}

/** It has no totals, so that a column can be summed. Each row carries the window. */
export function formatReportCsv({ since, until, rows }: Report): string {
  const window = [new Date(since), new Date(until)];
  return formatCsv([
    [...CSV_COLUMNS, "since", "until"],
    ...rows.map((row) => [...CSV_COLUMNS.map((column) => row[column]), ...window]),
  ]);
}
