// CSV as in RFC 4180, made to be opened in a spreadsheet.
import { formatCost, formatTimestamp } from "@nodeyard/types";

/** Text may be a tenant's. A time is ours, and a number is written plainly. */
export type Cell = string | number | Date | null;

const MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
const MONTH_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember";
/** Words that a spreadsheet would turn into a truth value, or a date such as mar-1 or sept2. */
const CONVERTED_WORD = new RegExp(`^((true|false)\\s*$|(${MONTHS})(${MONTH_ENDINGS})?[-./,\\s]*\\d)`, "i");

export function formatCsv(rows: Cell[][]): string {
  return rows.map((row) => `${row.map(formatCell).join(",")}\r\n`).join("");
}

function formatCell(cell: Cell): string {
  if (typeof cell === "number") return formatCost(cell);
  if (cell instanceof Date) return formatTimestamp(cell);
  // It may be printed to a terminal.
  const printable = (cell ?? "").replace(/[^\P{Cc}\r\n\t]/gu, "?");
  // Formulas, numbers and dates have too many spellings to list, and none but the words above starts with a letter.
  const isSafe = /^(\p{L}|$)/u.test(printable) && !CONVERTED_WORD.test(printable);
  const text = isSafe ? printable : `'${printable}`;
  // Some spreadsheets split at a semicolon or a tab too.
  return /[",;\r\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
