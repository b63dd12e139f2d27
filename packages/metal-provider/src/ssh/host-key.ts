import { createHash } from "node:crypto";

export function computeKeyFingerprint(key: Buffer): string {
  return `SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
}

/** From a fingerprint, or from a line of a `.pub` file or of `ssh-keyscan`. */
export function parseHostKey(hostKey: string): { fingerprint: string; type?: string } | undefined {
  const [fingerprint] = /SHA256:[A-Za-z0-9+/]{43}/.exec(hostKey) ?? [];
  const [, type, key] = /(?:^|\s)(ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)\s+(AAAA[A-Za-z0-9+/=]+)/.exec(hostKey) ?? [];
  if (key) return { fingerprint: computeKeyFingerprint(Buffer.from(key, "base64")), type };
  return fingerprint ? { fingerprint } : undefined;
}
