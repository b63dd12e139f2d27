import { UsageError } from "@nodeyard/config";
import { describe, expect, it } from "vitest";
import { defineCommand, defineCommandGroup } from "./command.ts";

/** Returns the help, or what the command's `run` received. */
async function runTool(line: string) {
  let received: unknown;
  const run = (operands: string[], options: object) => void (received = { operands, options });
  const copy = defineCommand({
    summary: "Copy files.",
    operands: "TARGET FILE...",
    details: "It overwrites.",
    options: { mode: { value: "MODE", short: "m", help: "of the copies" }, force: { help: "do not ask" } },
    run,
  });
  const show = defineCommand({ summary: "Show a file.", operands: "FILE", options: {}, run });
  const tool = defineCommandGroup("A tool.", { copy, files: defineCommandGroup("On files.", { show }) });
  const invocation = tool.parse(line.split(" ").filter(Boolean), "tool");
  if ("help" in invocation) return invocation.help;
  await invocation.run();
  return received;
}

describe("a command line", () => {
  it.each([
    ["copy a b", ["a", "b"], {}],
    ["copy a b c d", ["a", "b", "c", "d"], {}],
    ["copy a --force b -m 600", ["a", "b"], { force: true, mode: "600" }],
    ["--force copy a b", ["a", "b"], { force: true }],
    ["--mode files copy a b", ["a", "b"], { mode: "files" }],
    ["-m copy copy a b", ["a", "b"], { mode: "copy" }],
    ["--mode=600 copy a b", ["a", "b"], { mode: "600" }],
    ["files show help", ["help"], {}],
  ])("`%s` has the operands %j and the options %j", async (line, operands, options) => {
    expect(await runTool(line)).toEqual({ operands, options });
  });

  it.each([
    ["copy", "TARGET is missing. Usage: tool copy TARGET FILE... [options]"],
    ["copy a", "FILE is missing. Usage: tool copy TARGET FILE... [options]"],
    ["files show a b", '"b" is not an option. Usage: tool files show FILE [options]'],
    ["cpoy", '"cpoy" is not a command. Did you mean copy?'],
    ["files compress", '"compress" is not a command. See tool files --help.'],
    ["constructor", '"constructor" is not a command. See tool --help.'],
    ["--froce", "Did you mean --force?"],
    ["files show a --force", "--force is not an option"],
  ])("`%s` is bad use", async (line, message) => {
    await expect(runTool(line)).rejects.toThrow(UsageError);
    await expect(runTool(line)).rejects.toThrow(message);
  });
});

describe("help", () => {
  it.each(["copy --help", "copy -h", "help copy"])("`%s` describes the command, and needs no operand", async (line) => {
    expect(await runTool(line)).toMatch(
      /^Copy files\.\n\nUsage: tool copy TARGET FILE\.\.\. \[options]\n\nIt overwrites\.\n\nOptions:\n {2}-m, --mode MODE +of the copies\n/,
    );
  });

  it("leaves no gap for a command without details", async () => {
    expect(await runTool("help files show")).toContain("Usage: tool files show FILE [options]\n\nOptions:\n");
  });

  it.each(["", "--help", "help"])("`%s` lists a group's commands", async (line) => {
    expect(await runTool(line)).toBe(
      "A tool.\n\nUsage: tool COMMAND [--help]\n\n  copy   Copy files.\n  files  On files.\n",
    );
  });
});
