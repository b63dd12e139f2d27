import { isMap } from "@nodeyard/types";

/** A JSON merge patch: maps merge, null removes a key, and anything else replaces. */
export function applyMergePatch(base: unknown, patch: unknown): unknown {
  if (!isMap(patch)) return patch;
  const entries = new Map(Object.entries(isMap(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) entries.delete(key);
    else entries.set(key, applyMergePatch(entries.get(key), value));
  }
  return Object.fromEntries(entries);
}
