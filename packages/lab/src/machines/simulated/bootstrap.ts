// How a simulated machine gets its node's credentials: by the same steps as kubeadm, against the same API server.
import { createHmac, randomUUID } from "node:crypto";
import { Client, type Identity, type Log } from "@nodeyard/kube";
import { createSigningRequest } from "@nodeyard/service";
import { CertificateSigningRequests, ConfigMaps } from "@nodeyard/types";
import { parse } from "yaml";
import { computePublicKeyPin, getKeys } from "../../clusters/credentials.ts";
import { until } from "../../until.ts";
import type { JoinRequest } from "../join-request.ts";

/** kubeadm's own timeout. */
const JOIN_TIMEOUT_MS = 300_000;

export async function joinAsNode(
  request: JoinRequest,
  nodeName: string,
  log: Log,
  signal: AbortSignal,
): Promise<Client> {
  const server = `https://${request.endpoint}`;
  const connect = (identity: Omit<Identity, "server">): Promise<Client> =>
    Client.connect(() => Promise.resolve({ server, ...identity }), { name: "simulated-kubelet", log });
  const waitOptions = { timeoutMs: JOIN_TIMEOUT_MS, signal };

  const anonymous = await connect({ headers: {}, tls: { rejectUnauthorized: false } });
  const ca = await until("a signed cluster-info", () => discoverAuthority(anonymous, request), waitOptions).finally(
    () => anonymous.close(),
  );
  if (!request.caCertHashes.includes(computePublicKeyPin(ca)))
    throw new Error("the cluster's CA is not the pinned one");

  const { privateKey: key } = await getKeys();
  const bootstrap = await connect({ headers: { Authorization: `Bearer ${request.token}` }, tls: { ca } });
  try {
    const { metadata } = await bootstrap.create(CertificateSigningRequests, {
      metadata: { name: `csr-${randomUUID()}` },
      spec: {
        signerName: "kubernetes.io/kube-apiserver-client-kubelet",
        usages: ["digital signature", "key encipherment", "client auth"],
        request: Buffer.from(
          createSigningRequest(key, { commonName: `system:node:${nodeName}`, organization: "system:nodes" }),
        ).toString("base64"),
      },
    });
    const issued = async (): Promise<string | undefined> =>
      (await bootstrap.get(CertificateSigningRequests, metadata))?.status?.certificate;
    const cert = Buffer.from(await until("the node's certificate", issued, waitOptions), "base64");
    return await connect({ headers: {}, tls: { ca, cert, key } });
  } finally {
    bootstrap.close();
  }
}

/** The cluster proves that it knows the token by signing its own description with it. */
async function discoverAuthority(anonymous: Client, { token }: JoinRequest): Promise<string | undefined> {
  const [id, secret = ""] = token.split(".");
  const { data = {} } = (await anonymous.get(ConfigMaps, { namespace: "kube-public", name: "cluster-info" })) ?? {};
  const { kubeconfig = "", [`jws-kubeconfig-${id}`]: signed = "" } = data;
  const [header, signature] = signed.split("..");
  const content = `${header}.${Buffer.from(kubeconfig).toString("base64url")}`;
  if (signature !== createHmac("sha256", secret).update(content).digest("base64url")) return undefined;
  const { clusters } = parse(kubeconfig) as { clusters: [{ cluster: { "certificate-authority-data": string } }] };
  return Buffer.from(clusters[0].cluster["certificate-authority-data"], "base64").toString();
}
