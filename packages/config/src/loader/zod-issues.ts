import type * as z from "zod";
import type { KeyPath } from "../yaml/source.ts";
import { describeUnknownKey } from "./known-keys.ts";

export interface Problem {
  path: KeyPath;
  /** The cause and the mend. */
  message: string;
}

type Issue = z.core.$ZodIssue;

const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "a map",
  record: "a map",
  string: "text",
};

/** Puts zod's findings into a user's words. They must have been made with `reportInput`. */
export function toProblems(schema: z.ZodType, issues: Issue[], within: KeyPath = []): Problem[] {
  return issues.flatMap((issue) => {
    const path = [...within, ...issue.path];
    switch (issue.code) {
      case "unrecognized_keys":
        return issue.keys.map((key) => ({
          path: [...path, key],
          message: `is not a known key. ${describeUnknownKey(schema, path, key)}`,
        }));
      case "invalid_key":
        return toProblems(schema, issue.issues, path);
      case "invalid_union": {
        // The user meant the choice that is of the same kind as the value, and nearest to it.
        const choices = issue.errors.filter((choice) => getExpectedTypes(choice).length === 0);
        const [meant] = choices.sort((a, b) => +hasUnknownKeys(a) - +hasUnknownKeys(b) || a.length - b.length);
        if (meant) return toProblems(schema, meant, path);
        return [{ path, message: describeWrongType(issue.input, issue.errors.flatMap(getExpectedTypes)) }];
      }
      default:
        return [{ path, message: describeIssue(issue) }];
    }
  });
}

function hasUnknownKeys(choice: Issue[]): boolean {
  return choice.some(({ code, path }) => code === "unrecognized_keys" && path.length === 0);
}

/** The kinds that a choice wanted in place of the value. None if the value is of the right kind. */
function getExpectedTypes(choice: Issue[]): string[] {
  return choice.flatMap((issue) => {
    if (issue.path.length > 0) return [];
    if (issue.code === "invalid_type") return [issue.expected];
    const nested = issue.code === "invalid_union" ? issue.errors.map(getExpectedTypes) : [];
    return nested.every((kinds) => kinds.length > 0) ? nested.flat() : [];
  });
}

function describeIssue(issue: Issue): string {
  switch (issue.code) {
    case "invalid_type":
      return describeWrongType(issue.input, [issue.expected]);
    case "invalid_value": {
      const found = issue.input === undefined ? "is missing" : `cannot be ${JSON.stringify(issue.input)}`;
      return `${found}. Write ${issue.values.length > 1 ? "one of " : ""}${issue.values.map(String).join(", ")}.`;
    }
    case "too_small":
      return issue.origin === "number" ? `is too small. Write ${issue.minimum} or more.` : "is empty. Fill it in.";
    case "too_big":
      return issue.origin === "number"
        ? `is too large. Write ${issue.maximum} or less.`
        : `is too long. Shorten it to ${issue.maximum} ${issue.origin === "string" ? "characters" : "entries"}.`;
    default:
      return issue.message;
  }
}

function describeWrongType(input: unknown, expected: string[]): string {
  const wanted = [...new Set(expected.map((kind) => TYPE_NAMES[kind] ?? kind))].join(" or ");
  if (input === undefined || input === null) return `is missing. Set it to ${wanted}.`;
  const found = typeof input === "boolean" ? String(input) : TYPE_NAMES[Array.isArray(input) ? "array" : typeof input];
  const needsQuotes = expected.includes("string") && typeof input !== "object";
  return `is ${found}. ${needsQuotes ? "Put it in quotes" : `Write ${wanted}`}.`;
}

export function formatPath(path: KeyPath): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  return steps.join("").replace(/^\./, "");
}
