// How secrets look in a script or a log. A machine writes the text, so every pattern that can fail late has a bound.

const SECRET_WORD = String.raw`(?:passw(?:or)?d|passphrase|(?<![a-z])pass|_pwd|secret|token|credentials?|(?<![a-z])auth|(?:[_-]|api|auth|access|private)key)`;
/** The end of a name, such as `client_secret` or `PASSWORD_2`. */
export const SECRET_NAME = String.raw`${SECRET_WORD}s?(?:[_-][\w-]{1,30})?`;
const VALUE = String.raw`(?:true|false|null)(?=[,}])|"(?:[^"\\\n]|\\.){1,4000}"|'(?:[^'\n]|'\\''){1,4000}'|(?!\{")\S+`;
/** As in "cannot get a token: connection refused". */
const PROSE = String.raw`[a-z]{1,30}[:,]? \S`;
const KEY_MARK = "[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----";
const KEY_BODY = "(?:(?!-----BEGIN )[^]){1,8000}?";

/** Each is what comes before a secret, and the secret. */
const PATTERNS = [
  [`-----BEGIN ${KEY_MARK}`, `${KEY_BODY}(?=-----END )`],
  // The text starts in the middle of a key.
  ["^", `${KEY_BODY}(?=-----END ${KEY_MARK})`],
  [String.raw`://[^\s:@/]{0,200}:`, String.raw`[^\s/]{1,2000}(?=@)`],
  ["://", String.raw`[^\s:@/]{16,500}(?=@)`],
  [String.raw`\b(?:Bearer|Basic) `, String.raw`[\w.~+/=-]{12,}`],
  // `set -x` quotes a whole assignment.
  [String.raw`'[\w-]{0,60}${SECRET_NAME}=`, String.raw`(?:[^'\n]|'\\''){1,4000}(?='(?!\\))`],
  [String.raw`${SECRET_NAME}\\?["']? ?= ?`, VALUE],
  [String.raw`${SECRET_NAME}\\?["']?:[ \t]{0,8}`, `(?!${PROSE})(?:${VALUE})`],
  [String.raw`\s--[\w-]{0,40}(?:password|passphrase|token|secret|key) `, VALUE],
  [String.raw`\s(?:-u|--user|--proxy-user|--creds)[ =]["']?[\w.@-]{1,100}:`, String.raw`[^\s"']+`],
  [String.raw`\b(?:login|sshpass)\b[^\n]{0,200}? -p ?`, VALUE],
  // The tokens of k3s and RKE2, a JSON web token, a password's hash, and tokens that name their issuer.
  [String.raw`\bK10[0-9a-f]{64}::`, String.raw`[^\s"']+`],
  [String.raw`(?<![\w-])`, String.raw`eyJ[\w-]{8,4000}\.[\w-]{8,}(?:\.[\w-]*)?`],
  [String.raw`\$(?:[156y]|2[aby])\$`, String.raw`[\w./$=]{12,}`],
  [String.raw`\b(?:gh[opsu]_|github_pat_|glpat-|tskey-|xox[abp]-)`, String.raw`[\w-]{12,}`],
].map(([before, secret]) => new RegExp(`(${before})(${secret})`, "gi"));

/** A switch, an option, a path, a shell's expansion or cloud-init's RANDOM, where a secret could be. */
const HARMLESS =
  /^(?:true|false|null|RANDOM|[|>][+-]?|--[a-z-]+|(?:\/[a-z0-9._-]+){2,}\/?|\$(?:[({].*|[a-z_]+|[A-Z_]+)|\[redacted\])$/;

export function isHarmless(value: string): boolean {
  return HARMLESS.test(value.replace(/^["']|["']$/g, ""));
}

/** The secrets that show by their form or by what precedes them, with any quotes. */
export function findSecrets(text: string): string[] {
  return PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)].map(([, , secret = ""]) => secret)).filter(
    (secret) => !isHarmless(secret),
  );
}

export function replaceSecrets(text: string, replacement: string): string {
  const replace = (match: string, before: string, secret: string): string =>
    isHarmless(secret) ? match : `${before}${replacement}`;
  return PATTERNS.reduce((rest, pattern) => rest.replace(pattern, replace), text);
}

/** A value as the program that reads it gets it. */
export function unquote(value: string): string {
  if (/^'.*'$/.test(value)) return value.slice(1, -1).replaceAll(`'\\''`, "'");
  return /^".*"$/.test(value) ? value.slice(1, -1).replace(/\\(["\\$])/g, "$1") : value.replace(/["',;]+$/, "");
}
