import * as z from "zod";
import { findClosest } from "../suggestion.ts";
import { memoize } from "./memoize.ts";
import type { KeyPath } from "./yaml-source.ts";

interface JsonSchema {
  properties?: Record<string, JsonSchema>;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  not?: JsonSchema;
}

interface KnownKey {
  parent: string;
  name: string;
  /** Another program's: accepted with any value, or with none. */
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
  keysOf(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as JsonSchema, ""),
);

/** What to tell a user who wrote a key that the schema does not have. */
export function describeUnknownKey(schema: z.ZodType, path: KeyPath, key: string): string {
  const known = listKnownKeys(schema);
  const here = path.map((step) => (typeof step === "number" ? "[]" : `.${String(step)}`)).join("");
  const siblings = known.filter(({ parent }) => parent === here);
  const names = siblings.map(({ name }) => name);
  const synonym = SYNONYMS.get(key);
  if (synonym && names.includes(synonym.replace(/\..*/, ""))) return `Did you mean ${synonym}?`;

  const homes = known.filter(({ name, isForeign }) => name === key && !isForeign).map(({ parent }) => parent);
  const isInSection = (parent: string): number => Number(parent.split(".")[1] === path[0]);
  const [home] = homes.sort((a, b) => isInSection(b) - isInSection(a) || a.length - b.length);
  const near = findClosest(key, names, home === undefined ? undefined : 1);
  if (near) return `Did you mean ${near}?`;
  if (home !== undefined) return `Did you mean ${`${home}.${key}`.slice(1)}? Check the indentation.`;
  const own = new Set(siblings.filter(({ isForeign }) => !isForeign).map(({ name }) => name));
  return `Remove it, or use one of ${[...own].join(", ")}.`;
}

function keysOf({ properties = {}, items, anyOf = [] }: JsonSchema, parent: string): KnownKey[] {
  return [
    ...Object.entries(properties).flatMap(([name, field]) => [
      { parent, name, isForeign: Object.keys(field).length === 0 || !!field.not },
      ...keysOf(field, `${parent}.${name}`),
    ]),
    ...(items ? keysOf(items, `${parent}[]`) : []),
    ...anyOf.flatMap((choice) => keysOf(choice, parent)),
  ];
}
