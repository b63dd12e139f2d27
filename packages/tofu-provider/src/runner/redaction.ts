import { constants, gunzipSync } from "node:zlib";

const MARK = "[redacted]";
const BOOTSTRAP_TOKEN = /\b[a-z0-9]{6}\.([a-z0-9]{16})\b/g;
const BASE64 = /[A-Za-z0-9+/]{16,}={0,2}/g;
/** Shorter values, such as `1` or `true`, would blot out half of a message. */
const LEAST_WHOLE = 5;
const LEAST_PART = 12;

/** Every text in a value. */
export function textsIn(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(textsIn);
  return typeof value === "string" || typeof value === "number" ? [String(value)] : [];
}

/**
 * Removes the secrets from a text, also in the forms in which modules and plugins quote them: escaped, in another case,
 * line by line, as one field of a key file, or anywhere inside base64, gzipped or not.
 */
export function redactor(secrets: string[]): (text: string) => string {
  const wholes = secrets.flatMap((secret) => [secret, secret.trim()]).filter(({ length }) => length >= LEAST_WHOLE);
  const parts = wholes
    .flatMap((whole) => [whole, ...fieldsOf(whole), ...tokensIn(whole)])
    .flatMap((text) => [text, ...text.split("\n").map((line) => line.trim())])
    .filter(({ length }) => length >= LEAST_PART);
  const forms = [...new Set([...wholes, ...parts])].flatMap(formsOf);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  const redactPlain = (text: string): string =>
    longestFirst.reduce((rest, form) => rest.replaceAll(form, MARK), text).replace(BOOTSTRAP_TOKEN, MARK);
  const redactEncoded = (encoded: string): string => {
    const decoded = decode(encoded);
    return redactPlain(decoded) === decoded ? encoded : MARK;
  };
  return (text) => redactPlain(text.replace(BASE64, redactEncoded));
}

function formsOf(text: string): string[] {
  const escape = (plain: string): string => JSON.stringify(plain).slice(1, -1);
  // As jsonencode writes it. An error that quotes the result escapes it again.
  const json = escape(text).replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  return [
    text,
    text.toUpperCase(),
    text.toLowerCase(),
    escape(text),
    json,
    escape(json),
    encodeURIComponent(text),
    Buffer.from(text).toString("base64"),
  ];
}

function decode(base64: string): string {
  const bytes = Buffer.from(base64, "base64");
  try {
    // An error may quote only the start.
    return gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
  } catch {
    return bytes.toString();
  }
}

/** Each whole, and its secret half. */
function tokensIn(text: string): string[] {
  return [...text.matchAll(BOOTSTRAP_TOKEN)].flat();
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
