import { createHash, X509Certificate } from "node:crypto";
import { generateKeys, issueCertificate, type KeyPair } from "@nodeyard/service";
import { stringify } from "yaml";

const LIFETIME_MS = 30 * 24 * 3_600_000;

export function getLabExpiry(): Date {
  return new Date(Date.now() + LIFETIME_MS);
}

const keys = new Map<string, ReturnType<typeof generateKeys>>();

/** Making a key takes longer than starting etcd, so a process makes one for each purpose, and uses it in every lab. */
export function getKeys(purpose = "holder"): ReturnType<typeof generateKeys> {
  const pair = keys.get(purpose) ?? generateKeys();
  keys.set(purpose, pair);
  return pair;
}

export function issueClientCertificate(authority: KeyPair, user: string, group?: string): Promise<KeyPair> {
  return issueCertificate(authority, {
    commonName: user,
    organization: group,
    expires: getLabExpiry(),
    keys: getKeys(),
  });
}

/** The hash by which kubeadm knows a cluster's CA. */
export function computePublicKeyPin(certificate: string): string {
  const key = new X509Certificate(certificate).publicKey.export({ type: "spki", format: "der" });
  return `sha256:${createHash("sha256").update(key).digest("hex")}`;
}

export type User = KeyPair | { token: string } | { tokenFile: string };

export function buildKubeconfig(name: string, server: string, ca: string, user?: User): string {
  const base64 = (text: string): string => Buffer.from(text).toString("base64");
  const clusters = [{ name, cluster: { server, "certificate-authority-data": base64(ca) } }];
  const credentials =
    user && "cert" in user
      ? { "client-certificate-data": base64(user.cert), "client-key-data": base64(user.key) }
      : user;
  const context = {
    users: [{ name, user: credentials }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return stringify({ apiVersion: "v1", kind: "Config", clusters, ...(user && context) }, { lineWidth: 0 });
}
