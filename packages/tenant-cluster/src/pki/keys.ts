import { createHash, X509Certificate } from "node:crypto";
import { generateKeys } from "@nodeyard/service";
import * as z from "zod";
import { issueAuthority } from "./certificates.ts";

const keyPair = z.object({ cert: z.string(), key: z.string() });

/** The tenant can have `ca` sign any client certificate, so etcd and the front proxy trust CAs of their own. */
export const keysSchema = z.object({
  ca: keyPair,
  frontProxyCa: keyPair,
  etcdCa: keyPair,
  serviceAccountKey: z.string(),
});

export type Keys = z.infer<typeof keysSchema>;

export async function createKeys(): Promise<Keys> {
  const [ca, frontProxyCa, etcdCa, { privateKey }] = await Promise.all([
    issueAuthority("kubernetes"),
    issueAuthority("front-proxy-ca"),
    issueAuthority("etcd-ca"),
    // RSA, because some clouds accept no other signature on a ServiceAccount's token.
    generateKeys(),
  ]);
  return { ca, frontProxyCa, etcdCa, serviceAccountKey: privateKey };
}

/** Tells one cluster's keys from another's. It is of the public key, so a CA's certificate can be extended. */
export function computeFingerprint({ ca }: Keys): string {
  const publicKey = new X509Certificate(ca.cert).publicKey.export({ type: "spki", format: "der" });
  return createHash("sha256").update(publicKey).digest("hex").slice(0, 16);
}
