// The API server as the host's pods will reach it, and the kubeconfig that leads there.
import { UsageError } from "@nodeyard/config";
import { type Identity, isLoopback } from "@nodeyard/kube";
import { stringify } from "yaml";
import { buildKubeconfig } from "../kubeconfig.ts";

type Endpoint = Pick<Identity, "server" | "tls">;

export function checkAddress(address: string): void {
  if (!/^https:\/\/\S+$/.test(address) || !URL.canParse(address))
    throw new UsageError("--address is not an address. Write https://HOST:PORT.");
}

/** It holds the token alone, and never the caller's own credentials. */
export function formatKubeconfig({ server, tls }: Endpoint, token: string): string {
  const trust = tls.rejectUnauthorized
    ? { "certificate-authority-data": Buffer.isBuffer(tls.ca) ? tls.ca.toString("base64") : undefined }
    : { "insecure-skip-tls-verify": true };
  const kubeconfig = buildKubeconfig("nodeyard", { server, "tls-server-name": tls.servername, ...trust }, { token });
  return stringify({ apiVersion: "v1", kind: "Config", ...kubeconfig }, { lineWidth: 0 });
}

export function listWarnings({ server, tls }: Endpoint): string[] {
  const warnings: string[] = [];
  if (isLoopback(server))
    warnings.push("Pods of the host cannot reach that address, unless the cluster is a vCluster. Pass --address.");
  if (server.includes("/k8s/clusters/"))
    warnings.push(
      "That is Rancher's proxy, which may refuse the account's token. Pass --kubeconfig with direct access.",
    );
  if (!tls.rejectUnauthorized) warnings.push("Like your kubeconfig, this one does not check the server's certificate.");
  return warnings;
}
