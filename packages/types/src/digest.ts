import { createHash } from "node:crypto";

/** A short fingerprint of a JSON value. The order of a map's keys does not count. */
export function computeDigest(value: unknown): string {
  const text = JSON.stringify(value, (_, part: unknown) =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
