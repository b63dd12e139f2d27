/** Makes text from a tenant or a machine fit to store on the host: one line of a bounded length, with no control characters. */
export function limitText(text: string, maxLength = 500): string {
  const line = text.slice(0, maxLength).replace(/[\p{Cc}\p{Cf}]+/gu, " ");
  return text.length > maxLength ? `${line}...` : line;
}
