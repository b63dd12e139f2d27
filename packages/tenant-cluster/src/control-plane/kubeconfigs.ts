// The kubeconfigs that leave the pod, in Secrets that the chart has made.
import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";
import type { Client } from "@nodeyard/kube";
import type { KeyPair } from "@nodeyard/service";
import { readSecretText, Secrets } from "@nodeyard/types";
import { type CertificateSpec, isCurrent, issueCertificate } from "../pki/certificates.ts";
import { renderKubeconfig } from "../pki/kubeconfig.ts";
import { Identity } from "../tenant/settings.ts";

export interface KubeconfigSpec extends CertificateSpec {
  secret: string;
  server: string;
  context: string;
}

export function listKubeconfigs(config: ControlPlaneSidecarConfig, namespace: string): KubeconfigSpec[] {
  const { name, adminKubeconfigs, hasCloudController } = config;
  const service = { server: `https://${name}.${namespace}.svc`, context: name };
  return [
    ...adminKubeconfigs.map((each) => ({ ...each, commonName: "kubernetes-admin", organization: Identity.adminGroup })),
    { ...service, secret: `${name}-karpenter-shim`, commonName: Identity.shim },
    ...(hasCloudController
      ? [{ ...service, secret: `${name}-cloud-controller`, commonName: Identity.cloudController }]
      : []),
  ];
}

export async function syncKubeconfig(
  host: Client,
  namespace: string,
  ca: KeyPair,
  spec: KubeconfigSpec,
): Promise<void> {
  const ref = { namespace, name: spec.secret };
  const secret = await host.get(Secrets, ref);
  if (!secret) throw new Error(`The Secret ${spec.secret} is gone. Upgrade the release to get it back.`);
  const [cert = "", key = ""] = ["client-certificate", "client-key"].map((name) => readSecretText(secret, name));
  const pair = key && isCurrent(cert, ca, spec) ? { cert, key } : await issueCertificate(ca, spec);
  const data = buildKubeconfigData(spec, ca.cert, pair);
  if (Object.entries(data).some(([name, value]) => secret.data?.[name] !== value))
    await host.patch(Secrets, ref, { data });
}

/** The keys are those of vCluster's Secret. */
export function buildKubeconfigData(spec: KubeconfigSpec, ca: string, { cert, key }: KeyPair): Record<string, string> {
  const encode = (text: string): string => Buffer.from(text).toString("base64");
  const cluster = { server: spec.server, "certificate-authority-data": encode(ca) };
  const user = { "client-certificate-data": encode(cert), "client-key-data": encode(key) };
  return {
    config: encode(renderKubeconfig(spec.context, cluster, user)),
    "certificate-authority": encode(ca),
    "client-certificate": encode(cert),
    "client-key": encode(key),
  };
}
