import * as z from "zod";
import { isForeignField, type JsonSchema } from "../json-schema.ts";
import { memoize } from "../memoize.ts";
import type { KeyPath } from "../problem.ts";
import { findClosest } from "../suggestion.ts";

interface KnownKey {
  parent: string;
  name: string;
  /** Another program's key, which is never suggested. */
  isForeign: boolean;
}

/** What other charts call our keys. */
const SYNONYMS = new Map([
  ["replicaCount", "replicas"],
  ["imagePullSecrets", "image.pullSecrets"],
  ["commonLabels", "podLabels"],
  ["commonAnnotations", "podAnnotations"],
]);

const listKnownKeys = memoize((schema: z.ZodType) =>
  collectKeys(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as JsonSchema, ""),
);

/** What to tell a user who wrote a key that the schema does not have. */
export function describeUnknownKey(schema: z.ZodType, path: KeyPath, key: string): string {
  const known = listKnownKeys(schema);
  const here = path.map((step) => (typeof step === "number" ? "[]" : `.${String(step)}`)).join("");
  const siblings = known.filter(({ parent }) => parent === here);
  const names = siblings.map(({ name }) => name);
  const synonym = SYNONYMS.get(key);
  if (synonym && names.includes(synonym.replace(/\..*/, ""))) return `Did you mean ${synonym}?`;

  const parents = known.filter(({ name, isForeign }) => name === key && !isForeign).map(({ parent }) => parent);
  const isInSection = (parent: string): boolean => parent.split(".")[1] === path[0];
  const [nearestParent] = parents.sort(
    (a, b) => Number(isInSection(b)) - Number(isInSection(a)) || a.length - b.length,
  );
  const near = findClosest(key, names, nearestParent === undefined ? undefined : 1);
  if (near) return `Did you mean ${near}?`;
  if (nearestParent !== undefined) return `Did you mean ${`${nearestParent}.${key}`.slice(1)}? Check the indentation.`;
  const own = new Set(siblings.filter(({ isForeign }) => !isForeign).map(({ name }) => name));
  return `Remove it, or use one of ${[...own].join(", ")}.`;
}

function collectKeys({ properties = {}, items, anyOf = [] }: JsonSchema, parent: string): KnownKey[] {
  return [
    ...Object.entries(properties).flatMap(([name, field]) => [
      { parent, name, isForeign: isForeignField(field) },
      ...collectKeys(field, `${parent}.${name}`),
    ]),
    ...(items ? collectKeys(items, `${parent}[]`) : []),
    ...anyOf.flatMap((choice) => collectKeys(choice, parent)),
  ];
}
