// The parts of a review that the webhook reads. Nothing else of it is kept, and only these are checked.

/** `any` and `map`, which is any object, are kept whole. */
export type Shape = "any" | "string" | "map" | [Shape] | Members;

export interface Members {
  [key: string]: Shape;
}

/** How the pruner writes an empty object in a list. A pod can have 1.5 million, which would cost 100 MiB and a second. */
export const EMPTY_ITEM = 0;
const EMPTY = Object.freeze({});

export function isMembers(shape: Shape): shape is Members {
  return typeof shape === "object" && !Array.isArray(shape);
}

/** The path of the first value of the wrong kind. A member may be null or absent. It copies nothing, and turns each EMPTY_ITEM back into an object. */
export function checkShape(value: unknown, shape: Shape): string[] | undefined {
  if (shape === "any") return undefined;
  if (shape === "string") return typeof value === "string" ? undefined : [];
  if (typeof value !== "object" || value === null || Array.isArray(value) !== Array.isArray(shape)) return [];
  if (Array.isArray(shape)) {
    const items = value as unknown[];
    for (let index = 0; index < items.length; index++) {
      if (items[index] === EMPTY_ITEM && isMembers(shape[0])) items[index] = EMPTY;
      else {
        const path = checkShape(items[index], shape[0]);
        if (path) return [String(index), ...path];
      }
    }
    return undefined;
  }
  if (shape === "map") return undefined;
  const members = value as Record<string, unknown>;
  for (const key in shape) {
    const member = members[key];
    const path = member === undefined || member === null ? undefined : checkShape(member, shape[key] ?? "any");
    if (path) return [key, ...path];
  }
  return undefined;
}
