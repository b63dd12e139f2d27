import { createHash } from "node:crypto";

const ALLOWED_TTL_MS = 30_000;
const DENIED_TTL_MS = 2000;
const MAX_ENTRIES = 4096;

/** Remembers the tenant's answers for a moment, so that a scrape does not cost two reviews. Questions are kept only as hashes. */
export class ReviewCache<Answer> {
  private readonly entries = new Map<string, { answer: Promise<Answer>; until: number }>();

  get(question: string, ask: () => Promise<Answer>): Promise<Answer> {
    const key = createHash("sha256").update(question).digest("base64");
    const known = this.entries.get(key);
    if (known && performance.now() < known.until) return known.answer;

    if (this.entries.size >= MAX_ENTRIES) this.entries.clear();
    const entry = { answer: ask(), until: Infinity };
    this.entries.set(key, entry);
    entry.answer.then(
      (answer) => (entry.until = performance.now() + (answer ? ALLOWED_TTL_MS : DENIED_TTL_MS)),
      () => (entry.until = 0),
    );
    return entry.answer;
  }
}
