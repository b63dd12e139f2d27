import { randomUUID, X509Certificate } from "node:crypto";
import { type Client, type Log, poll } from "@nodeyard/kube";
import {
  type CertificateSource,
  createSigningRequest,
  generateKeys,
  issueAuthority,
  issueCertificate,
  type KeyPair,
} from "@nodeyard/service";
import { CertificateSigningRequests, getErrorMessage } from "@nodeyard/types";
import type { TenantIdentity } from "./tenant-identity.ts";

const LIFETIME_SECONDS = 30 * 24 * 3600;
const SIGNING_TIMEOUT_MS = 3000;
const RETRY_MS = 15_000;

/**
 * A serving certificate from the tenant's CA, requested as a kubelet does, so that the tenant's clients trust it without
 * extra configuration. Each replica has its own key, which never leaves its memory.
 */
export class TenantCertificate implements CertificateSource {
  readonly reloadMs = 250;
  private readonly keys = generateKeys();
  private current?: KeyPair;
  private signed = { names: new Set<string>(), renewAt: 0 };
  private retryAt = 0;
  private generation = 0;

  constructor(
    private readonly tenant: Client,
    private readonly identity: TenantIdentity,
    private readonly names: () => string[],
    private readonly log: Log,
  ) {}

  async load(): Promise<KeyPair> {
    const generation = await this.identity.getGeneration();
    if (generation !== this.generation) {
      this.generation = generation;
      this.retryAt = this.signed.renewAt = 0;
    }
    const names = this.names();
    const isDue = Date.now() > this.signed.renewAt || names.some((name) => !this.signed.names.has(name));
    if (isDue && Date.now() >= this.retryAt) await this.renew(names);
    // Until the tenant signs, clients that do not verify can be served.
    return (this.current ??= await issueSelfSigned(names));
  }

  private async renew(names: string[]): Promise<void> {
    try {
      const { privateKey: key } = await this.keys;
      const cert = await this.requestSignature(key, names);
      const remainingMs = Date.parse(new X509Certificate(cert).validTo) - Date.now();
      this.current = { cert, key };
      this.signed = { names: new Set(names), renewAt: Date.now() + Math.max(RETRY_MS, (remainingMs * 2) / 3) };
    } catch (error) {
      this.retryAt = Date.now() + RETRY_MS;
      this.log.warn({ error: getErrorMessage(error) }, "the tenant has not signed a serving certificate, retrying");
    }
  }

  private async requestSignature(key: string, names: string[]): Promise<string> {
    const { tenant } = this;
    // This signer accepts no other kind of subject.
    const subject = { commonName: "system:node:nodeyard-kubelet-proxy", organization: "system:nodes", names };
    const request = await tenant.create(CertificateSigningRequests, {
      metadata: { name: `nodeyard-kubelet-proxy-${randomUUID()}` },
      spec: {
        signerName: "kubernetes.io/kubelet-serving",
        usages: ["digital signature", "key encipherment", "server auth"],
        expirationSeconds: LIFETIME_SECONDS,
        request: btoa(createSigningRequest(key, subject)),
      },
    });
    try {
      const status = { conditions: [{ type: "Approved", status: "True", reason: "KubeletProxy" }] };
      await tenant.patch(CertificateSigningRequests, request.metadata, { status }, { subresource: "approval" });
      const certificate = async (): Promise<string | undefined> =>
        (await tenant.get(CertificateSigningRequests, request.metadata))?.status?.certificate;
      const issued = await poll(certificate, { timeoutMs: SIGNING_TIMEOUT_MS });
      if (issued) return atob(issued);
      throw new Error(
        "nothing signs for kubernetes.io/kubelet-serving. Give the tenant's controller manager its CA, or pass --tls-cert-file",
      );
    } finally {
      await tenant.delete(CertificateSigningRequests, request.metadata);
    }
  }
}

async function issueSelfSigned(names: string[]): Promise<KeyPair> {
  const request = { commonName: "nodeyard-kubelet-proxy", expires: new Date(Date.now() + LIFETIME_SECONDS * 1000) };
  return issueCertificate(await issueAuthority({ ...request, commonName: "nodeyard temporary CA" }), {
    ...request,
    names,
  });
}
