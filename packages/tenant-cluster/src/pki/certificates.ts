// ECDSA, because a pod needs a dozen keys before it starts, and each RSA key takes a tenth of a second.
// @peculiar/x509 needs this polyfill before it loads.
import "reflect-metadata";
import { createPrivateKey, KeyObject, randomBytes, webcrypto, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import type { KeyPair } from "@nodeyard/service";
import * as x509 from "@peculiar/x509";

export interface CertificateSpec {
  commonName: string;
  organization?: string;
  /** DNS names and IP addresses. With them it is a server's certificate, and without them a client's. */
  names?: string[];
  /** An etcd member is both. */
  isAlsoClient?: boolean;
  /** Default: a year. */
  days?: number;
}

export const DAY_MS = 86_400_000;
export const AUTHORITY_DAYS = 3650;
const LEAF_DAYS = 365;
const RENEW_BEFORE_MS = 90 * DAY_MS;
/** Allows for a verifier whose clock is behind. */
const BACKDATE_MS = 3_600_000;
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

export function issueAuthority(commonName: string, now = Date.now()): Promise<KeyPair> {
  const usages = x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature;
  const extensions = [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.KeyUsagesExtension(usages, true),
  ];
  return issue({ commonName, days: AUTHORITY_DAYS }, undefined, extensions, now);
}

export function issueCertificate(authority: KeyPair, spec: CertificateSpec, now = Date.now()): Promise<KeyPair> {
  const { names, isAlsoClient } = spec;
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  const extensions: x509.Extension[] = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([
      ...(names ? [serverAuth] : []),
      ...(!names || isAlsoClient ? [clientAuth] : []),
    ]),
  ];
  const altNames = names?.map((value) => ({ type: isIP(value) ? ("ip" as const) : ("dns" as const), value }));
  if (altNames) extensions.push(new x509.SubjectAlternativeNameExtension(altNames));
  return issue(spec, authority, extensions, now);
}

/** Whether a certificate can stay: it is that CA's, has the names, and is not near its end. */
export function isCurrent(
  pem: string | undefined,
  authority: KeyPair,
  spec: CertificateSpec,
  now = Date.now(),
): boolean {
  const certificate = parseCertificate(pem);
  if (!certificate?.verify(new X509Certificate(authority.cert).publicKey)) return false;
  const altNames = certificate.subjectAltName?.split(", ") ?? [];
  const hasName = (name: string): boolean =>
    isIP(name) ? !!certificate.checkIP(name) : altNames.includes(`DNS:${name}`);
  const isValid = Date.parse(certificate.validFrom) <= now && Date.parse(certificate.validTo) - now > RENEW_BEFORE_MS;
  return isValid && (spec.names ?? []).every(hasName);
}

function parseCertificate(pem = ""): X509Certificate | undefined {
  try {
    return new X509Certificate(pem);
  } catch {
    return undefined;
  }
}

async function issue(
  { commonName, organization, days = LEAF_DAYS }: CertificateSpec,
  issuer: KeyPair | undefined,
  extensions: x509.Extension[],
  now: number,
): Promise<KeyPair> {
  const { publicKey, privateKey } = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const subject = new x509.Name([...(organization ? [{ O: [organization] }] : []), { CN: [commonName] }]);
  const parent = issuer && new x509.X509Certificate(issuer.cert);
  const identifier = parent
    ? x509.AuthorityKeyIdentifierExtension.create(parent.publicKey)
    : x509.SubjectKeyIdentifierExtension.create(publicKey);
  const certificate = await x509.X509CertificateGenerator.create({
    // The first byte keeps the number positive and its encoding minimal, as Go demands.
    serialNumber: `01${randomBytes(16).toString("hex")}`,
    subject,
    issuer: parent?.subjectName ?? subject,
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(now + days * DAY_MS),
    publicKey,
    signingKey: issuer ? await importKey(issuer.key) : privateKey,
    signingAlgorithm: ALGORITHM,
    extensions: [...extensions, await identifier],
  });
  const key = KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { cert: `${certificate.toString("pem")}\n`, key };
}

function importKey(pem: string): Promise<webcrypto.CryptoKey> {
  const der = createPrivateKey(pem).export({ type: "pkcs8", format: "der" });
  return webcrypto.subtle.importKey("pkcs8", der, ALGORITHM, false, ["sign"]);
}
