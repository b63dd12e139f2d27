import { parseArgs, type ParseArgsConfig } from "node:util";
import { findClosest } from "./suggestion.ts";
import { UsageError } from "./usage-error.ts";

/** An option with a `value` takes one, and `value` names it in the help. Any other is a switch. */
export type OptionTable = Record<string, { value?: string; short?: string; repeats?: boolean; help: string }>;

export type OptionValues<Table extends OptionTable> = {
  [Name in keyof Table]?: Table[Name] extends { repeats: true }
    ? string[]
    : Table[Name] extends { value: string }
      ? string
      : boolean;
};

/** Reads a command line. A mistake is a UsageError that names the nearest option. */
export function parseOptions<Table extends OptionTable>(
  args: string[],
  table: Table,
): { options: OptionValues<Table>; operands: string[] } {
  const options: ParseArgsConfig["options"] = {};
  for (const [name, { value, short, repeats = false }] of Object.entries(table)) {
    options[name] = { type: value ? "string" : "boolean", multiple: repeats, ...(short && { short }) };
  }
  // As with kubectl, -o=json is -o json.
  const words = args.map((arg) => arg.replace(/^(-[a-zA-Z])=/, "$1"));
  const { values, positionals, tokens } = parseArgs({ args: words, options, strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const option = Object.hasOwn(table, token.name) ? table[token.name] : undefined;
    if (!option) {
      const near = findClosest(token.name, Object.keys(table));
      throw new UsageError(`${token.rawName} is not an option. ${near ? `Did you mean --${near}?` : "See --help."}`);
    }
    const hasValue = token.value !== undefined && (token.inlineValue || !token.value.startsWith("--"));
    if (option.value && !hasValue) throw new UsageError(`Write a value after it: ${token.rawName} ${option.value}.`);
    if (!option.value && hasValue) throw new UsageError(`${token.rawName} takes no value. Write it alone.`);
  }
  return { options: values as OptionValues<Table>, operands: positionals };
}

export function describeOptions(table: OptionTable): string {
  const rows = Object.entries(table).map(([name, { value = "", short, help }]) => ({
    usage: `${short ? `-${short}, ` : ""}--${name} ${value}`,
    help,
  }));
  const width = Math.max(...rows.map(({ usage }) => usage.length));
  return rows.map(({ usage, help }) => `  ${usage.padEnd(width)}  ${help}\n`).join("");
}
