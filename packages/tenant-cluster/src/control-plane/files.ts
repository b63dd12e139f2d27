// What each program of the control plane finds under /pki.
import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { API_SERVER_PORT } from "@nodeyard/types";
import { AUTHORITY_DAYS } from "../pki/certificates.ts";
import type { FileSpec } from "../pki/files.ts";
import { renderKubeconfig } from "../pki/kubeconfig.ts";
import type { ClusterRecord } from "../sidecar/record.ts";
import { Identity, TUNNEL_SERVER_NAME } from "../tenant/settings.ts";
import { parseHostPort } from "./endpoint.ts";
import { getFirstAddress } from "./ranges.ts";

/** A client reloads a certificate that its kubeconfig names, and not one that it embeds. */
const KUBECONFIG = renderKubeconfig(
  "local",
  { server: `https://127.0.0.1:${API_SERVER_PORT}`, "certificate-authority": "ca.crt" },
  { "client-certificate": "client.pem", "client-key": "client.pem" },
);

/** A webhook with a `url` counts as `controlplane`. Left out, it would be dialled from the host's network. */
const EGRESS_SELECTOR = JSON.stringify({
  apiVersion: "apiserver.k8s.io/v1beta1",
  kind: "EgressSelectorConfiguration",
  egressSelections: ["cluster", "controlplane"].map((name) => ({
    name,
    connection: { proxyProtocol: "GRPC", transport: { uds: { udsName: "/run/konnectivity/server.sock" } } },
  })),
});

/**
 * While a cluster has no Node, the scheduler counts each try as an error, and a new Node does not end the pod's back-off.
 * With upstream's limit of 10 s, a pod would wait that long beside its cluster's first node. No flag sets the limit.
 */
export const SCHEDULER_CONFIG = JSON.stringify({
  apiVersion: "kubescheduler.config.k8s.io/v1",
  kind: "KubeSchedulerConfiguration",
  clientConnection: { kubeconfig: "/pki/kubeconfig" },
  podMaxBackoffSeconds: 1,
});

export function listServerNames(config: ControlPlaneSidecarConfig, namespace: string, hosts: string[] = []): string[] {
  const { name, network, endpoint, extraSANs, adminKubeconfigs } = config;
  const names = [
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    `kubernetes.default.svc.${network.clusterDomain}`,
    getFirstAddress(network.serviceCIDR),
    "localhost",
    "127.0.0.1",
    name,
    `${name}.${namespace}`,
    `${name}.${namespace}.svc`,
    ...(endpoint ? [parseHostPort(endpoint).host] : []),
    ...adminKubeconfigs.map(({ server }) => parseHostPort(new URL(server).host).host),
    ...extraSANs,
    ...hosts,
  ];
  return [...new Set(names)];
}

export function buildFiles(
  config: ControlPlaneSidecarConfig,
  namespace: string,
  { keys, cluster }: Pick<ClusterRecord, "keys" | "cluster">,
): Record<string, FileSpec> {
  const { ca, frontProxyCa, etcdCa, serviceAccountKey } = keys;
  const buildClient = (folder: string, commonName: string, organization?: string): Record<string, FileSpec> => ({
    [`${folder}/kubeconfig`]: KUBECONFIG,
    [`${folder}/ca.crt`]: ca.cert,
    [`${folder}/client.pem`]: { authority: ca, commonName, organization },
  });
  const names = listServerNames(config, namespace, cluster.hosts);
  return {
    "kube-apiserver/ca.crt": ca.cert,
    "kube-apiserver/server.pem": { authority: ca, commonName: "kube-apiserver", names },
    "kube-apiserver/kubelet-client.pem": { authority: ca, commonName: Identity.kubeletClient },
    "kube-apiserver/front-proxy-ca.crt": frontProxyCa.cert,
    "kube-apiserver/front-proxy-client.pem": { authority: frontProxyCa, commonName: "front-proxy-client" },
    "kube-apiserver/etcd-ca.crt": etcdCa.cert,
    "kube-apiserver/etcd-client.pem": { authority: etcdCa, commonName: "kube-apiserver-etcd-client" },
    "kube-apiserver/sa.key": serviceAccountKey,
    "kube-apiserver/egress-selector.json": EGRESS_SELECTOR,
    ...buildClient("kube-controller-manager", "system:kube-controller-manager"),
    "kube-controller-manager/ca.key": ca.key,
    "kube-controller-manager/sa.key": serviceAccountKey,
    ...buildClient("kube-scheduler", "system:kube-scheduler"),
    "kube-scheduler/config.json": SCHEDULER_CONFIG,
    ...buildClient("konnectivity-server", Identity.konnectivity),
    // Konnectivity reads it only once. Its key never leaves the pod's memory, and the next pod has another.
    "konnectivity-server/server.pem": {
      authority: ca,
      commonName: "konnectivity-server",
      names: [TUNNEL_SERVER_NAME],
      days: AUTHORITY_DAYS,
    },
    // The tenant's administrator cannot take this group's rights away.
    ...buildClient("sidecar", "nodeyard:sidecar", "system:masters"),
  };
}
