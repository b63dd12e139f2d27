import {
  describeOptions,
  findClosest,
  type OptionTable,
  type OptionValues,
  parseOptions,
  UsageError,
} from "@nodeyard/config";

/** The exit status, if that is not 0. */
type ExitStatus = Promise<number | void> | number | void;

/** What a command line asks for. */
export type Invocation = { help: string } | { run(): ExitStatus };

export interface Command {
  summary: string;
  options: OptionTable;
  /** `path` is the command's full name, such as "nodeyard access tenant". Bad use is a UsageError. */
  parse(args: string[], path: string): Invocation;
}

interface CommandDefinition<Table extends OptionTable> {
  summary: string;
  /** As in the usage line. A word is required unless it is in brackets, and a last one that ends in dots may repeat. */
  operands?: string;
  /** Shown by --help, between the summary and the options. */
  details?: string;
  options: Table;
  run(operands: string[], options: OptionValues<Table>): ExitStatus;
}

const HELP_OPTION = { help: { short: "h", help: "show this help" } };

export function defineCommand<Table extends OptionTable>(definition: CommandDefinition<Table>): Command {
  const { summary, details } = definition;
  const table = { ...definition.options, ...HELP_OPTION };
  const operandNames = definition.operands?.split(" ") ?? [];
  const isVariadic = operandNames.at(-1)?.endsWith("...");
  return {
    summary,
    options: table,
    parse(args, path) {
      const { options, operands } = parseOptions(args, table);
      const usage = `Usage: ${[path, ...operandNames, "[options]"].join(" ")}`;
      if (options.help)
        return { help: [summary, usage, details, `Options:\n${describeOptions(table)}`].filter(Boolean).join("\n\n") };
      const missing = operandNames[operands.length];
      if (missing && !missing.startsWith("["))
        throw new UsageError(`${missing.replace("...", "")} is missing. ${usage}`);
      const extra = isVariadic ? undefined : operands[operandNames.length];
      if (extra !== undefined) throw new UsageError(`"${extra}" is not an option. ${usage}`);
      return { run: () => definition.run(operands, options as OptionValues<Table>) };
    },
  };
}

/** As with kubectl, options may come before the subcommand's name. */
export function defineCommandGroup(summary: string, commands: Record<string, Command>): Command {
  const entries = Object.entries(commands);
  const options = Object.assign({}, ...entries.map(([, command]) => command.options)) as OptionTable;
  const takesValue = (word = ""): boolean =>
    Object.entries(options).some(([name, { value, short }]) => value && (word === `--${name}` || word === `-${short}`));
  return {
    summary,
    options,
    parse(args, path) {
      const index = args.findIndex((word, at) => !word.startsWith("-") && !takesValue(args[at - 1]));
      const name = args[index];
      if (name === "help") return this.parse([...args.toSpliced(index, 1), "--help"], path);
      if (name === undefined) {
        parseOptions(args, options);
        const width = Math.max(...entries.map(([word]) => word.length));
        const list = entries.map(([word, command]) => `  ${word.padEnd(width)}  ${command.summary}\n`).join("");
        return { help: `${summary}\n\nUsage: ${path} COMMAND [--help]\n\n${list}` };
      }
      const [, command] = entries.find(([word]) => word === name) ?? [];
      if (command) return command.parse(args.toSpliced(index, 1), `${path} ${name}`);
      const suggestion = findClosest(name, Object.keys(commands));
      throw new UsageError(
        `"${name}" is not a command. ${suggestion ? `Did you mean ${suggestion}?` : `See ${path} --help.`}`,
      );
    },
  };
}
