// Discovery, in kubeadm's sense: where a machine joins, and which CA it trusts there. The tenant controls what is read
// here, so only validated values are returned.
import { createHash, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { ENDPOINT_PATTERN } from "@nodeyard/config/karpenter-shim";
import type { ConfigMap, EndpointSlice } from "@nodeyard/types";
import { parse } from "yaml";
import type { NotReadyReason } from "../not-ready-reason.ts";

export interface Discovery {
  endpoint: string;
  /** In the form that the join method takes. */
  caHashes: string[];
}

const RKE2_SUPERVISOR_PORT = 9345;

export function notJoinable(message: string): NotReadyReason {
  return { reason: "NotJoinable", message: `Machines cannot join this cluster: ${message}` };
}

/** Reads `kube-public/cluster-info`. */
export function parseKubeadmDiscovery(
  clusterInfo: ConfigMap | undefined,
  givenEndpoint?: string,
): Discovery | NotReadyReason {
  const reject = (cause: string): NotReadyReason =>
    notJoinable(
      `the ConfigMap kube-public/cluster-info ${cause}. Make it with \`kubeadm init phase bootstrap-token\`.`,
    );
  if (!clusterInfo) return reject("does not exist");
  try {
    const { clusters } = parse(clusterInfo.data?.kubeconfig ?? "") as {
      clusters: [{ cluster: Record<string, string> }];
    };
    const { server = "", "certificate-authority-data": authority = "" } = clusters[0].cluster;
    const endpoint = givenEndpoint ?? parseEndpoint(server);
    const certificates = parseCertificates(Buffer.from(authority, "base64").toString());
    if (!ENDPOINT_PATTERN.test(endpoint)) return reject("has no valid server address");
    return certificates.length > 0
      ? { endpoint, caHashes: certificates.map(hashPublicKey) }
      : reject("has no CA certificate");
  } catch {
    return reject("holds no valid kubeconfig");
  }
}

/** Reads `kube-root-ca.crt`, and the EndpointSlice of the Service `kubernetes`. */
export function parseAgentDiscovery(
  { method, endpoint: givenEndpoint }: { method: string; endpoint?: string },
  rootCa: ConfigMap | undefined,
  servers: EndpointSlice | undefined,
): Discovery | NotReadyReason {
  const hash = hashCaBundle(rootCa?.data?.["ca.crt"] ?? "");
  if (!hash) return notJoinable("the ConfigMap kube-system/kube-root-ca.crt has no CA. Check the controller manager.");
  const address = servers?.endpoints?.[0]?.addresses[0] ?? "";
  const port = method === "rke2" ? RKE2_SUPERVISOR_PORT : servers?.ports?.[0]?.port;
  const endpoint = givenEndpoint ?? `${isIP(address) === 6 ? `[${address}]` : address}:${port}`;
  if (ENDPOINT_PATTERN.test(endpoint)) return { endpoint, caHashes: [hash] };
  return notJoinable("the Service default/kubernetes shows no server's address. Set join.endpoint.");
}

function parseEndpoint(server: string): string {
  const { hostname, port } = new URL(server);
  return `${hostname}:${port || 443}`;
}

function parseCertificates(bundle: string): X509Certificate[] {
  return (bundle.match(/-----BEGIN CERTIFICATE[^]*?END CERTIFICATE-----/g) ?? []).map(
    (pem) => new X509Certificate(pem),
  );
}

function sha256(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

/** kubeadm pins the public key, so that a renewed CA certificate still matches. */
function hashPublicKey({ publicKey }: X509Certificate): string {
  return `sha256:${sha256(publicKey.export({ type: "spki", format: "der" }))}`;
}

/** k3s and RKE2 hash a single CA as the bytes of its file, and a chain as the DER of its root. */
function hashCaBundle(bundle: string): string | undefined {
  try {
    const certificates = parseCertificates(bundle);
    if (certificates.length === 1) return sha256(bundle);
    const root = certificates.find(({ subject, issuer }) => subject === issuer);
    return root && sha256(root.raw);
  } catch {
    return undefined;
  }
}
