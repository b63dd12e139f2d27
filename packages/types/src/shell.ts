/** One word for a POSIX shell, whatever the text holds. Plain words stay bare, because join scripts have a size limit. */
export function quoteShell(text: string): string {
  return /^[\w./:=,-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
