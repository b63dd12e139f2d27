import { UsageError } from "@nodeyard/config";
import type { Log } from "@nodeyard/kube";

export const OUTPUT_OPTION = { output: { value: "json", short: "o", help: "print JSON" } } as const;

export function isJsonOutput({ output }: { output?: string }): boolean {
  if (output !== undefined && output !== "json")
    throw new UsageError(`--output "${output}" is not supported. Write json, or leave it out.`);
  return output === "json";
}

const ANSI_CODES = { bold: 1, red: 31, green: 32, yellow: 33 };
export type Style = keyof typeof ANSI_CODES;

export function isColorEnabled({ NO_COLOR, FORCE_COLOR, TERM }: NodeJS.ProcessEnv, isTerminal: boolean): boolean {
  return FORCE_COLOR ? FORCE_COLOR !== "0" : isTerminal && !NO_COLOR && TERM !== "dumb";
}

export function applyStyle(style: Style | undefined, text: string): string {
  return style && isColorEnabled(process.env, process.stdout.isTTY)
    ? `\u001b[${ANSI_CODES[style]}m${text}\u001b[0m`
    : text;
}

/** Tenants and machines write some of what is shown, and must not be able to send escape sequences. */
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

const logWarning = (fields: object, message: string): void => warn(sanitize(`${message} ${JSON.stringify(fields)}`));
const ignore = (): void => undefined;

/** For the client and informers. It writes to standard error, so that JSON output stays valid. */
export const warningLog: Log = { debug: ignore, info: ignore, warn: logWarning, error: logWarning };
