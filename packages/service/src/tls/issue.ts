// node-forge only signs. Keys are made, and certificates read, by node:crypto.
import { generateKeyPair, randomBytes } from "node:crypto";
import { isIP } from "node:net";
import { promisify } from "node:util";
import forge from "node-forge";

/** A certificate and its private key, as PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateRequest {
  commonName: string;
  organization?: string;
  /** DNS names and IP addresses. With them it is a server's certificate, and without them a client's. */
  names?: string[];
  expires: Date;
  now?: Date;
  /** Default: new ones. */
  keys?: ReturnType<typeof generateKeys>;
}

/** Allows for a verifier whose clock is behind. */
const BACKDATE_MS = 3_600_000;

export function issueAuthority(request: CertificateRequest): Promise<KeyPair> {
  return issue(request, undefined, [
    { name: "basicConstraints", critical: true, cA: true },
    { name: "keyUsage", critical: true, keyCertSign: true, digitalSignature: true },
    { name: "subjectKeyIdentifier" },
  ]);
}

export function issueCertificate(authority: KeyPair, request: CertificateRequest): Promise<KeyPair> {
  const altNames = request.names && toAltNames(request.names);
  const keyIdentifier = forge.pki.certificateFromPem(authority.cert).generateSubjectKeyIdentifier().getBytes();
  return issue(request, authority, [
    { name: "basicConstraints", critical: true, cA: false },
    { name: "keyUsage", critical: true, digitalSignature: true, keyEncipherment: true },
    { name: "extKeyUsage", ...(altNames ? { serverAuth: true } : { clientAuth: true }) },
    { name: "authorityKeyIdentifier", keyIdentifier },
    ...(altNames ? [{ name: "subjectAltName", altNames }] : []),
  ]);
}

/** A request, as PEM, for someone else's CA to sign. */
export function createSigningRequest(
  key: string,
  subject: Omit<CertificateRequest, "expires" | "now" | "keys">,
): string {
  const privateKey = forge.pki.privateKeyFromPem(key);
  const request = forge.pki.createCertificationRequest();
  request.publicKey = forge.pki.setRsaPublicKey(privateKey.n, privateKey.e);
  request.setSubject(buildSubject(subject));
  if (subject.names) {
    const extensions = [{ name: "subjectAltName", altNames: toAltNames(subject.names) }];
    request.setAttributes([{ name: "extensionRequest", extensions }]);
  }
  request.sign(privateKey, forge.md.sha256.create());
  return forge.pki.certificationRequestToPem(request);
}

export function generateKeys(): Promise<{ publicKey: string; privateKey: string }> {
  return promisify(generateKeyPair)("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
}

function toAltNames(names: string[]): object[] {
  return names.map((name) => (isIP(name) ? { type: 7, ip: name } : { type: 2, value: name }));
}

function buildSubject({
  commonName,
  organization,
}: Pick<CertificateRequest, "commonName" | "organization">): forge.pki.CertificateField[] {
  return [
    ...(organization ? [{ name: "organizationName", value: organization }] : []),
    { name: "commonName", value: commonName },
  ];
}

async function issue(request: CertificateRequest, issuer: KeyPair | undefined, extensions: object[]): Promise<KeyPair> {
  const { expires, now = new Date() } = request;
  const { publicKey, privateKey: key } = await (request.keys ?? generateKeys());
  const subject = buildSubject(request);

  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // The first byte keeps the number positive and its encoding minimal, as Go demands.
  certificate.serialNumber = `01${randomBytes(16).toString("hex")}`;
  certificate.validity = { notBefore: new Date(now.getTime() - BACKDATE_MS), notAfter: expires };
  certificate.setSubject(subject);
  certificate.setIssuer(issuer ? forge.pki.certificateFromPem(issuer.cert).subject.attributes : subject);
  certificate.setExtensions(extensions);
  certificate.sign(forge.pki.privateKeyFromPem(issuer?.key ?? key), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(certificate).replaceAll("\r\n", "\n"), key };
}
