// Files that may hold passwords. Their lines are never printed, because the output may end up in a CI log.
import { isDeepStrictEqual } from "node:util";
import { isMap } from "@nodeyard/types";
import { parseDocument } from "yaml";
import { formatObjectId, type ManifestObject, parseObjects } from "./addons.ts";

export const VALUES_KEY = "values.yaml";
const MAX_KEYS = 40;

/** A Secret, or a chart's values. The text is searched too, for a file that cannot be parsed. */
export function canHoldPasswords(content: Buffer): boolean {
  const { objects, parseError } = parseObjects(content);
  return (
    parseError !== undefined ||
    objects.some(({ kind }) => ["Secret", "HelmChart", "HelmChartConfig"].includes(kind)) ||
    /\bkind["']?\s*:\s*["']?Secret\b/.test(content.toString())
  );
}

/** One line for each object that is new or changed, with the names of the keys and none of their values. */
export function listChangedKeys(before: Buffer, after: Buffer): string[] {
  const old = new Map(parseObjects(before).objects.map((object) => [formatObjectId(object), object]));
  return parseObjects(after).objects.flatMap((object) => {
    const [id, previous] = [formatObjectId(object), old.get(formatObjectId(object))];
    if (!previous) return `Adds ${id}.`;
    const keys = findChanges(expandValues(previous), expandValues(object), []);
    const more = keys.length > MAX_KEYS ? ` and ${keys.length - MAX_KEYS} more` : "";
    return keys.length > 0 ? `Changes ${id}: ${keys.slice(0, MAX_KEYS).join(", ")}${more}.` : [];
  });
}

/** Parses the values that are embedded as text. The rest of a Secret stays whole, since a password can look like a map. */
function expandValues(object: ManifestObject): unknown {
  const expand = (parent: unknown, key: string): unknown => {
    const text = isMap(parent) ? parent[key] : undefined;
    const document = typeof text === "string" ? parseDocument(text) : undefined;
    if (!isMap(parent) || !document || document.errors.length > 0) return parent;
    try {
      return { ...parent, [key]: document.toJS() as unknown };
    } catch {
      return parent;
    }
  };
  return { ...object, spec: expand(object.spec, "valuesContent"), stringData: expand(object.stringData, VALUES_KEY) };
}

function findChanges(before: unknown, after: unknown, path: string[]): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isMap(before) || !isMap(after)) return [path.join(".")];
  return Object.keys({ ...before, ...after }).flatMap((key) => findChanges(before[key], after[key], [...path, key]));
}
