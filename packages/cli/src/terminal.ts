import { UsageError } from "@nodeyard/config";

export const OUTPUT_OPTION = { output: { value: "json", short: "o", help: "print JSON" } } as const;

export function isJsonOutput({ output }: { output?: string }): boolean {
  if (output !== undefined && output !== "json")
    throw new UsageError(`--output "${output}" is not offered. Write json, or leave it out.`);
  return output === "json";
}

const ANSI_CODES = { bold: 1, red: 31, green: 32, yellow: 33 };
export type Style = keyof typeof ANSI_CODES;

export function applyStyle(style: Style | undefined, text: string): string {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const hasColour = FORCE_COLOR ? FORCE_COLOR !== "0" : process.stdout.isTTY && !NO_COLOR && TERM !== "dumb";
  return style && hasColour ? `\u001b[${ANSI_CODES[style]}m${text}\u001b[0m` : text;
}

/** Tenants and machines write some of what is shown, and must not get to steer the terminal. */
export function sanitize(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "?");
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, undefined, 2));
}

export function warn(text: string): void {
  process.stderr.write(`${text}\n`);
}

const PHASE_STYLES = new Map<string, Style>([
  ["Available", "green"],
  ["Pending", "yellow"],
  ["Failed", "red"],
]);

/** A row is a map from heading to value. No rows give no text. */
export function formatTable(rows: Record<string, string | number | undefined>[]): string {
  const headings = Object.keys(rows[0] ?? {});
  const cells = rows.map((row) =>
    headings.map((heading) => sanitize(String(row[heading] ?? "-")).replace(/\s+/g, " ")),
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
