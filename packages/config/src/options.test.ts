import { expect, it } from "vitest";
import { describeOptions, parseOptions } from "./options.ts";
import { UsageError } from "./usage-error.ts";

const TABLE = {
  output: { value: "FORMAT", short: "o", help: "the format" },
  set: { value: "KEY", repeats: true, help: "a value" },
  all: { help: "everything" },
} as const;

it.each([
  ["--output json a", { output: "json" }, ["a"]],
  ["--output=json", { output: "json" }, []],
  ["-o=json", { output: "json" }, []],
  ["-ojson", { output: "json" }, []],
  ["--output=--all", { output: "--all" }, []],
  ["--output -", { output: "-" }, []],
  ["--set a --set b", { set: ["a", "b"] }, []],
  ["a --all b", { all: true }, ["a", "b"]],
  ["- -- --all", {}, ["-", "--all"]],
])("reads %s", (line, options, operands) =>
  expect(parseOptions(line.split(" "), TABLE)).toEqual({ options, operands }),
);

it.each([
  ["--ouptut json", "--ouptut is not an option. Did you mean --output?"],
  ["-x", "-x is not an option. See --help."],
  ["--constructor", "--constructor is not an option. See --help."],
  ["-o", "Write a value after it: -o FORMAT."],
  ["--output --all", "Write a value after it: --output FORMAT."],
  ["--all=false", "--all takes no value. Write it alone."],
])("rejects %s", (line, message) =>
  expect(() => parseOptions(line.split(" "), TABLE)).toThrow(new UsageError(message)),
);

it("aligns the help", () => {
  expect(describeOptions(TABLE).split("\n")).toEqual([
    "  -o, --output FORMAT  the format",
    "  --set KEY            a value",
    "  --all                everything",
    "",
  ]);
});
