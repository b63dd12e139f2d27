import { createHash } from "node:crypto";

/** A short hash of a JSON value, in which the order of keys does not count. Digests are stored: never change the result. */
export function computeDigest(value: unknown): string {
  const text = JSON.stringify(value, (_, part: unknown) =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
