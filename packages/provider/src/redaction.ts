import { constants, gunzipSync } from "node:zlib";

export const REDACTED = "[redacted]";
const BOOTSTRAP_TOKEN = /\b[a-z0-9]{6}\.([a-z0-9]{16})\b/g;
const BASE64 = /[A-Za-z0-9+/]{16,}={0,2}/g;
/** Shorter values, such as `1` or `true`, would redact half of a message. */
const MIN_SECRET_LENGTH = 5;
const MIN_PART_LENGTH = 12;

/** Every string and number in a value. */
export function collectStrings(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(collectStrings);
  return typeof value === "string" || typeof value === "number" ? [String(value)] : [];
}

/**
 * Removes the secrets from a text, also in the forms in which modules and plugins quote them: escaped, in another case,
 * line by line, as one field of a key file, or anywhere inside base64, gzipped or not.
 */
export function createRedactor(secrets: string[]): (text: string) => string {
  const wholes = secrets
    .flatMap((secret) => [secret, secret.trim()])
    .filter(({ length }) => length >= MIN_SECRET_LENGTH);
  const parts = wholes
    .flatMap((whole) => [whole, ...findFieldValues(whole), ...findBootstrapTokens(whole)])
    .flatMap((text) => [text, ...text.split("\n").map((line) => line.trim())])
    .filter(({ length }) => length >= MIN_PART_LENGTH);
  const forms = [...new Set([...wholes, ...parts])].flatMap(listEncodings);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  const redactPlain = (text: string): string =>
    longestFirst.reduce((rest, form) => rest.replaceAll(form, REDACTED), text).replace(BOOTSTRAP_TOKEN, REDACTED);
  const redactEncoded = (encoded: string): string => {
    const decoded = decodeBase64(encoded);
    return redactPlain(decoded) === decoded ? encoded : REDACTED;
  };
  return (text) => redactPlain(text.replace(BASE64, redactEncoded));
}

function listEncodings(text: string): string[] {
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
    text.replaceAll("'", `'\\''`),
    encodeURIComponent(text),
    Buffer.from(text).toString("base64"),
  ];
}

/** Gzipped or not. */
export function decodeBase64(base64: string): string {
  const bytes = Buffer.from(base64, "base64");
  if (!base64.startsWith("H4sI")) return bytes.toString();
  try {
    // An error may quote only the start.
    return gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
  } catch {
    return bytes.toString();
  }
}

/** Each token, and its secret half. */
function findBootstrapTokens(text: string): string[] {
  return [...text.matchAll(BOOTSTRAP_TOKEN)].flat();
}

function findFieldValues(text: string): string[] {
  try {
    return collectStrings(JSON.parse(text));
  } catch {
    // In YAML or TOML, a value may be quoted apart from its key.
    return [...text.matchAll(/^\s*[\w-]*(?:token|password|secret|key|auth)[\w-]*\s*[:=]\s*"?([^"\s]+)/gim)].map(
      ([, value = ""]) => value,
    );
  }
}
