import { createHash } from "node:crypto";

const ALLOWED_TTL_MS = 30_000;
const DENIED_TTL_MS = 2000;
const MAX_ENTRIES = 4096;

/** Caches token and access reviews, so that not every scrape costs two. Keys hold tokens, so only their hashes are kept. */
export class ReviewCache<Result> {
  private readonly entries = new Map<string, { result: Promise<Result>; expiresAt: number }>();

  get(key: string, review: () => Promise<Result>): Promise<Result> {
    const hash = createHash("sha256").update(key).digest("base64");
    const cached = this.entries.get(hash);
    if (cached && performance.now() < cached.expiresAt) return cached.result;

    if (this.entries.size >= MAX_ENTRIES) this.entries.clear();
    const entry = { result: review(), expiresAt: Infinity };
    this.entries.set(hash, entry);
    entry.result.then(
      (result) => (entry.expiresAt = performance.now() + (result ? ALLOWED_TTL_MS : DENIED_TTL_MS)),
      () => (entry.expiresAt = 0),
    );
    return entry.result;
  }
}
