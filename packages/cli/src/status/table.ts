import { applyStyle, sanitize, type Style } from "../terminal.ts";

const PHASE_STYLES = new Map<string, Style>([
  ["Available", "green"],
  ["Pending", "yellow"],
  ["Failed", "red"],
  ["NotReady", "red"],
  ["Unknown", "red"],
]);

/** A row is a map from heading to value. No rows give no text. */
export function formatTable(rows: Record<string, string | number | undefined>[]): string {
  const headings = Object.keys(rows[0] ?? {});
  const cells = rows.map((row) =>
    headings.map((heading) => sanitize(String(row[heading] ?? "") || "-").replace(/\s+/g, " ")),
  );
  const widths = headings.map((heading, column) =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), heading.length),
  );
  const formatRow = (row: string[], style?: Style): string =>
    row
      .map(
        (cell, column) =>
          applyStyle(style ?? PHASE_STYLES.get(cell), cell) + " ".repeat((widths[column] ?? 0) - cell.length),
      )
      .join("   ")
      .trimEnd();
  return rows.length > 0 ? [formatRow(headings, "bold"), ...cells.map((row) => formatRow(row))].join("\n") : "";
}
