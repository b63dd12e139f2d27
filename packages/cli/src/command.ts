import {
  describeOptions,
  findClosest,
  type OptionTable,
  type OptionValues,
  parseOptions,
  UsageError,
} from "@nodeyard/config";

export interface Command {
  summary: string;
  options: OptionTable;
  /** `path` is the words that led here. Resolves with the exit status, if that is not 0. */
  run(args: string[], path: string): Promise<number | void>;
}

interface CommandDefinition<Table extends OptionTable> {
  summary: string;
  /** As in the usage line. Each word is required, and a last one that ends in dots may repeat. */
  operands?: string;
  /** Shown by --help, between the summary and the options. */
  details?: string;
  options: Table;
  run(operands: string[], options: OptionValues<Table>): Promise<number | void> | number | void;
}

const HELP = { help: { short: "h", help: "show this" } };

export function defineCommand<Table extends OptionTable>(definition: CommandDefinition<Table>): Command {
  const { summary, operands: usage = "", details } = definition;
  const table = { ...definition.options, ...HELP };
  const operandNames = usage.split(" ").filter(Boolean);
  return {
    summary,
    options: table,
    async run(args, path) {
      const { options, operands } = parseOptions(args, table);
      const line = [path, ...operandNames, "[options]"].join(" ");
      if (options.help)
        return void process.stdout.write(
          [
            `${summary}\n\nUsage: ${line}\n`,
            ...(details ? [`${details}\n`] : []),
            `Options:\n${describeOptions(table)}`,
          ].join("\n"),
        );
      const [missing, extra] = [
        operandNames[operands.length],
        usage.endsWith("...") ? undefined : operands[operandNames.length],
      ];
      if (missing) throw new UsageError(`${missing.replace("...", "")} is missing. Usage: ${line}`);
      if (extra !== undefined) throw new UsageError(`"${extra}" is not an option. Usage: ${line}`);
      return definition.run(operands, options as OptionValues<Table>);
    },
  };
}

/** As with kubectl, options may come before the command's name. */
export function defineCommandGroup(summary: string, commands: Record<string, Command>): Command {
  const entries = Object.entries(commands);
  const options = Object.assign({}, ...entries.map(([, member]) => member.options)) as OptionTable;
  const takesValue = (word = ""): boolean =>
    Object.entries(options).some(([name, { value, short }]) => value && (word === `--${name}` || word === `-${short}`));
  return {
    summary,
    options,
    async run(args, path) {
      const index = args.findIndex((word, at) => !word.startsWith("-") && !takesValue(args[at - 1]));
      const name = args[index];
      if (name === "help") return this.run([...args.toSpliced(index, 1), "--help"], path);
      if (name === undefined) {
        const width = Math.max(...entries.map(([word]) => word.length));
        const list = entries.map(([word, member]) => `  ${word.padEnd(width)}  ${member.summary}\n`).join("");
        parseOptions(args, options);
        return void process.stdout.write(`${summary}\n\nUsage: ${path} COMMAND [--help]\n\n${list}`);
      }
      const [, member] = entries.find(([word]) => word === name) ?? [];
      if (member) return member.run(args.toSpliced(index, 1), `${path} ${name}`);
      const suggestion = findClosest(name, Object.keys(commands));
      throw new UsageError(
        `"${name}" is not a command. ${suggestion ? `Did you mean ${suggestion}?` : `See ${path} --help.`}`,
      );
    },
  };
}
