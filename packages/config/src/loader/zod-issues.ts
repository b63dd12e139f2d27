import type * as z from "zod";
import type { KeyPath, Problem } from "../problem.ts";
import { describeUnknownKey } from "./known-keys.ts";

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

/** Rewrites zod's issues for a user. The parse must have used `reportInput`. */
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
        // The user meant the choice that is of the value's type and has the fewest issues.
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

/** The types that a choice of a union expected. Empty if the value has the right type. */
function getExpectedTypes(choice: Issue[]): string[] {
  return choice.flatMap((issue) => {
    if (issue.path.length > 0) return [];
    if (issue.code === "invalid_type") return [issue.expected];
    const nested = issue.code === "invalid_union" ? issue.errors.map(getExpectedTypes) : [];
    return nested.every((types) => types.length > 0) ? nested.flat() : [];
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
  const wanted = [...new Set(expected.map((type) => TYPE_NAMES[type] ?? type))].join(" or ");
  if (input === undefined || input === null) return `is missing. Set it to ${wanted}.`;
  const found = typeof input === "boolean" ? String(input) : TYPE_NAMES[Array.isArray(input) ? "array" : typeof input];
  const needsQuotes = expected.includes("string") && typeof input !== "object";
  return `is ${found}. ${needsQuotes ? "Put it in quotes" : `Write ${wanted}`}.`;
}
