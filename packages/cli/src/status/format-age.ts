/** As kubectl does, it changes to the next unit at two of them. */
export function formatAge(ageMs: number): string {
  const seconds = Math.max(0, ageMs / 1000);
  const units = [
    ["d", 86_400],
    ["h", 3600],
    ["m", 60],
  ] as const;
  const [unit, length] = units.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.floor(seconds / length)}${unit}`;
}
