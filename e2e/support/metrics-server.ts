import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  buildGoTool,
  type Cluster,
  getLabExpiry,
  issueClientCertificate,
  type Lab,
  type LabProcess,
  METRICS_SERVER,
} from "@nodeyard/lab";
import { issueAuthority } from "@nodeyard/service";
import { ClusterRoleBindings, clusterScoped, ServiceAccounts, Services } from "@nodeyard/types";

/** What an API server needs to pass requests on to metrics-server. */
export async function createAggregationFlags(lab: Lab): Promise<Record<string, string>> {
  const authority = await issueAuthority({ commonName: "front proxy CA", expires: getLabExpiry() });
  const { cert, key } = await issueClientCertificate(authority, "front-proxy");
  const file = (name: string, content: string) => {
    writeFileSync(join(lab.directory, name), content);
    return join(lab.directory, name);
  };
  return {
    "requestheader-client-ca-file": file("front-proxy-ca.crt", authority.cert),
    "requestheader-allowed-names": "front-proxy",
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "proxy-client-cert-file": file("front-proxy.crt", cert),
    "proxy-client-key-file": file("front-proxy.key", key),
  };
}

/** The real one, with a ServiceAccount's token, and without --kubelet-insecure-tls. */
export async function startMetricsServer(lab: Lab, cluster: Cluster): Promise<LabProcess> {
  const { client } = cluster;
  const metadata = { namespace: "default", name: "metrics-server" };
  await client.create(ServiceAccounts, { metadata });
  await client.create(ClusterRoleBindings, {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  const kubeconfig = cluster.writeKubeconfig({ token: await cluster.createToken(metadata) });
  const port = await lab.port();
  const server = await lab.spawn(`${cluster.name}-metrics-server`, [
    await buildGoTool(METRICS_SERVER),
    ...["", "authentication-", "authorization-"].map((use) => `--${use}kubeconfig=${kubeconfig}`),
    `--cert-dir=${join(lab.directory, `${cluster.name}-metrics-server`)}`,
    "--bind-address=127.0.0.1",
    `--secure-port=${port}`,
    "--kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname",
    "--kubelet-use-node-status-port",
    "--metric-resolution=10s",
    "--kubelet-request-timeout=5s",
  ]);
  await client.create(Services, { metadata, spec: { type: "ExternalName", externalName: "localhost" } });
  await client.create(clusterScoped("apiregistration.k8s.io/v1", "APIService"), {
    metadata: { name: "v1beta1.metrics.k8s.io" },
    spec: {
      group: "metrics.k8s.io",
      version: "v1beta1",
      service: { ...metadata, port },
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  return server;
}
