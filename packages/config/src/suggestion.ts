import { distance } from "fastest-levenshtein";

/** The candidate of which the word is most likely a typo, if one is within that edit distance. Case does not count. */
export function findClosest(word: string, candidates: string[], maxDistance = 1 + word.length / 4): string | undefined {
  const scored = candidates.map((name) => ({ name, edits: distance(word.toLowerCase(), name.toLowerCase()) }));
  return scored.filter(({ edits }) => edits <= maxDistance).sort((a, b) => a.edits - b.edits)[0]?.name;
}
