const MARK = "[redacted]";
const BOOTSTRAP_TOKEN = /\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g;
/** Shorter values, such as `1` or `true`, would blot out half of a message. */
const LEAST_WHOLE = 5;
const LEAST_PART = 12;

/** Every text in a value. */
export function textsIn(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(textsIn);
  return typeof value === "string" || typeof value === "number" ? [String(value)] : [];
}

/**
 * Removes the secrets from a text, also in the forms in which plugins quote them: escaped, in base64, line by line, or as
 * one field of a JSON key file. OpenTofu's own marking does not reach its plugins' errors.
 */
export function redactor(secrets: string[]): (text: string) => string {
  const wholes = secrets.flatMap((secret) => [secret, secret.trim()]).filter(({ length }) => length >= LEAST_WHOLE);
  const parts = wholes
    .flatMap((whole) => [whole, ...fieldsOf(whole)])
    .flatMap((text) => [text, ...text.split("\n").map((line) => line.trim())])
    .filter(({ length }) => length >= LEAST_PART);
  const forms = [...new Set([...wholes, ...parts])].flatMap((text) => [
    text,
    JSON.stringify(text).slice(1, -1),
    encodeURIComponent(text),
    Buffer.from(text).toString("base64"),
  ]);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) =>
    longestFirst.reduce((rest, form) => rest.replaceAll(form, MARK), text).replace(BOOTSTRAP_TOKEN, MARK);
}

function fieldsOf(text: string): string[] {
  try {
    return textsIn(JSON.parse(text));
  } catch {
    // In YAML or TOML, a value may be quoted apart from its key.
    return [...text.matchAll(/^\s*[\w-]*(?:token|password|secret|key|auth)[\w-]*\s*[:=]\s*"?([^"\s]+)/gim)].map(
      ([, value = ""]) => value,
    );
  }
}
