import { checkLabelKey, checkLabelValue } from "./names.ts";
import type { Labels } from "./objects.ts";

/** `Gte` and `Lte` occur only in Karpenter's requirements. */
export type Operator = "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt" | "Gte" | "Lte";

export interface Requirement {
  key: string;
  operator: Operator;
  values?: string[];
}

/** Requirements that must all hold. The empty selector matches everything. */
export type Selector = Requirement[];

export function matchesSelector(selector: Selector, labels: Labels = {}): boolean {
  return selector.every((requirement) => {
    return satisfies(requirement, Object.hasOwn(labels, requirement.key) ? labels[requirement.key] : undefined);
  });
}

/** Whether a label's value, or its absence, meets the requirement. */
export function satisfies({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
      return compareIntegers(value, values[0]) > 0;
    case "Gte":
      return compareIntegers(value, values[0]) >= 0;
    case "Lt":
      return compareIntegers(value, values[0]) < 0;
    case "Lte":
      return compareIntegers(value, values[0]) <= 0;
  }
}

/** NaN, which fails every comparison, unless both are integers. */
function compareIntegers(left = "", right = ""): number {
  return isInteger(left) && isInteger(right) ? Number(BigInt(left) - BigInt(right)) : NaN;
}

function isInteger(text: string): boolean {
  return /^[+-]?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
}

/** Checks that the values suit the operator. */
export function checkRequirement(requirement: Requirement): Requirement {
  const { key, operator, values = [] } = requirement;
  if (operator === "Exists" || operator === "DoesNotExist") {
    if (values.length > 0) throw new Error(`has values, which ${operator} does not take. Remove them.`);
    return { key, operator };
  }
  if (values.length === 0) throw new Error(`has nothing for ${operator} to compare with. Add values.`);
  if (operator !== "In" && operator !== "NotIn" && (values.length > 1 || !values.every(isInteger))) {
    throw new Error(`uses ${operator}. Give it one whole number.`);
  }
  return requirement;
}

export function toSelector(labels: Labels): Selector {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: "In", values: [value] }));
}

const WORD = String.raw`[^\s!=<>(),]`;
const EXISTENCE = new RegExp(String.raw`^(!?)\s*(${WORD}+)$`);
const COMPARISON = new RegExp(String.raw`^(${WORD}+)\s*(==|=|!=|>|<)\s*(${WORD}*)$`);
const MEMBERSHIP = new RegExp(String.raw`^(${WORD}+)\s+(in|notin)\s*\(([^()]*)\)$`);
const OPERATORS: Record<string, Operator> = { "!=": "NotIn", notin: "NotIn", ">": "Gt", "<": "Lt" };

/** Reads the syntax of `kubectl --selector`. */
export function parseSelector(text: string): Selector {
  return text.trim() === "" ? [] : splitTerms(text).map((term) => parseRequirement(term.trim()));
}

function splitTerms(text: string): string[] {
  const terms: string[] = [];
  let start = 0;
  let inParentheses = false;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === "(" || text[at] === ")") inParentheses = text[at] === "(";
    if (text[at] !== "," || inParentheses) continue;
    terms.push(text.slice(start, at));
    start = at + 1;
  }
  return [...terms, text.slice(start)];
}

function parseRequirement(term: string): Requirement {
  const [, negation, name] = EXISTENCE.exec(term) ?? [];
  if (name) return { key: checkLabelKey(name), operator: negation ? "DoesNotExist" : "Exists" };

  const [, key, sign = "", operand = ""] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (!key) {
    throw new Error(
      `"${term}" is not a selector term. Write key=value, key!=value, key in (a,b), key notin (a,b), ` +
        "key>1, key<9, key or !key, with commas between terms.",
    );
  }
  const operator = OPERATORS[sign] ?? "In";
  if ((operator === "Gt" || operator === "Lt") && !isInteger(operand)) {
    throw new Error(`"${term}" compares with "${operand}". Only whole numbers can follow ${sign}.`);
  }
  const values = operand.split(",").map((value) => checkLabelValue(value.trim()));
  return { key: checkLabelKey(key), operator, values };
}

export function formatSelector(selector: Selector): string {
  return selector.map(formatRequirement).join(",");
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  switch (operator) {
    case "In":
      return values.length === 1 ? `${key}=${values[0]}` : `${key} in (${values.join(",")})`;
    case "NotIn":
      return values.length === 1 ? `${key}!=${values[0]}` : `${key} notin (${values.join(",")})`;
    case "Exists":
      return key;
    case "DoesNotExist":
      return `!${key}`;
    case "Gt":
      return `${key}>${values[0]}`;
    case "Lt":
      return `${key}<${values[0]}`;
    case "Gte":
      return `${key}>=${values[0]}`;
    case "Lte":
      return `${key}<=${values[0]}`;
  }
}
