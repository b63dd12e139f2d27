// Where a schema expects text. Helm and kubectl read an unquoted 1.10 there as 1.1, and 010 as 8.
import * as z from "zod";
import type { JsonSchema } from "../json-schema.ts";
import { memoize } from "../memoize.ts";
import type { KeyPath } from "../problem.ts";
import type { YamlSource } from "../yaml/source.ts";

export interface TextPath {
  /** `*` stands for each key of a map, and `[]` for each entry of a list. */
  steps: string[];
  /** The schema lets a number through, so nothing else notices that its spelling was lost. */
  takesNumbers: boolean;
}

export const UNQUOTED_NUMBER_MESSAGE =
  "is a number, and Helm and kubectl do not keep how it is spelt: 1.10 becomes 1.1, 2.0 becomes 2, and 010 becomes 8. Put it in quotes.";

export const getTextPaths = memoize((schema: z.ZodType): TextPath[] => {
  const json = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    // A port or a budget may be written as text too, but its spelling does not matter.
    override({ zodSchema, jsonSchema }) {
      if (listTypes(jsonSchema as JsonSchema).includes("number"))
        jsonSchema.takesWords = z.safeParse(zodSchema, "word").success;
    },
  });
  const paths = collectPaths(json as JsonSchema, []);
  return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
});

export function findTextPath(paths: TextPath[], path: KeyPath): TextPath | undefined {
  const matchesStep = (step: string, key: PropertyKey | undefined): boolean =>
    typeof key === "number" ? step === "[]" : step === "*" || step === key;
  return paths.find(
    ({ steps }) => steps.length === path.length && steps.every((step, at) => matchesStep(step, path[at])),
  );
}

/** The paths of the numbers that are where the schema expects text. */
export function findNumbers(paths: TextPath[], value: unknown, path: KeyPath = []): KeyPath[] {
  if (typeof value === "number") return findTextPath(paths, path) ? [path] : [];
  if (typeof value !== "object" || value === null) return [];
  const members = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return members.flatMap(([key, member]) => findNumbers(paths, member, [...path, key]));
}

/** `True` is a valid boolean, but as a label value it is not `true`. Only the schema knows which is meant. */
export function restoreSpellings(source: YamlSource, getPaths: () => TextPath[]): void {
  const booleans = source.findUnquoted().filter(({ spelling }) => /^(True|TRUE|False|FALSE)$/.test(spelling));
  const paths = booleans.length > 0 ? getPaths() : [];
  for (const { path, spelling } of booleans)
    if (findTextPath(paths, path)) replaceAt(source.value, path, () => spelling);
}

/** For values that are written out for Helm, which takes no number for text. */
export function quoteNumbers(paths: TextPath[], values: unknown): void {
  for (const path of findNumbers(paths, values)) replaceAt(values, path, String);
}

function replaceAt(root: unknown, path: KeyPath, replace: (value: unknown) => string): void {
  const parent = path.slice(0, -1).reduce((map: object, key) => Reflect.get(map, key) as object, root as object);
  for (const key of path.slice(-1)) Reflect.set(parent, key, replace(Reflect.get(parent, key)));
}

function listTypes({ type = [], anyOf = [] }: JsonSchema): string[] {
  return [type, ...anyOf.map(listTypes)].flat();
}

function collectPaths(schema: JsonSchema, steps: string[]): TextPath[] {
  const types = listTypes(schema);
  const takesNumbers = types.includes("number") || types.includes("integer");
  const isText = types.includes("string") && (!takesNumbers || schema.takesWords);
  return [...(isText ? [{ steps, takesNumbers }] : []), ...collectChildPaths(schema, steps)];
}

function collectChildPaths(schema: JsonSchema, steps: string[]): TextPath[] {
  const { properties = {}, additionalProperties, items, anyOf = [] } = schema;
  return [
    ...Object.entries(properties).flatMap(([key, member]) => collectPaths(member, [...steps, key])),
    ...(typeof additionalProperties === "object" ? collectPaths(additionalProperties, [...steps, "*"]) : []),
    ...(items ? collectPaths(items, [...steps, "[]"]) : []),
    ...anyOf.flatMap((choice) => collectChildPaths(choice, steps)),
  ];
}
