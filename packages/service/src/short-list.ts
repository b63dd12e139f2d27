/** Such as "a, b, c and 4 more". */
export function formatShortList(names: string[]): string {
  const shown = names.toSorted().slice(0, 3).join(", ");
  return names.length > 3 ? `${shown} and ${names.length - 3} more` : shown;
}
