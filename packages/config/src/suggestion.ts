import { distance } from "fastest-levenshtein";

/** The candidate that the word is most likely a slip for, if any is near enough. */
export function findClosest(word: string, candidates: string[], maxDistance = 1 + word.length / 4): string | undefined {
  const scored = candidates.map((name) => ({ name, slips: distance(word.toLowerCase(), name.toLowerCase()) }));
  return scored.filter(({ slips }) => slips <= maxDistance).sort((a, b) => a.slips - b.slips)[0]?.name;
}
