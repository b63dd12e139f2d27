import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ClusterRoleBindings, ClusterRoles, ConfigMaps, Pods, RBAC, ServiceAccounts, Services } from "@nodeyard/types";
import { COREDNS_IMAGE } from "../images/upstream.ts";
import type { Lab } from "../lab.ts";
import { ADD_ONS, buildGoTool } from "../tools/go.ts";
import { until } from "../until.ts";
import type { ClusterHandle } from "./handle.ts";

const COREFILE = "cluster.local {\n  errors\n  ready\n  kubernetes\n}\n";

/** Runs CoreDNS as a pod behind this Service address. It refuses every name outside the cluster. */
export async function installClusterDns(cluster: ClusterHandle, clusterIP: string): Promise<void> {
  const { client } = cluster;
  const [namespace, name] = ["kube-system", "coredns"];
  const metadata = { namespace, name, labels: { "k8s-app": "kube-dns" } };
  const resources = ["namespaces", "services", "endpointslices"];
  const rules = [{ apiGroups: ["", "discovery.k8s.io"], resources, verbs: ["list", "watch"] }];
  const ports = ["UDP", "TCP"].map((protocol) => ({ name: protocol.toLowerCase(), protocol, port: 53 }));
  await Promise.all([
    client.create(ServiceAccounts, { metadata }),
    client.create(ClusterRoles, { metadata: { name }, rules }),
    client.create(ClusterRoleBindings, {
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", namespace, name }],
    }),
    client.create(ConfigMaps, { metadata, data: { Corefile: COREFILE } }),
    client.create(Services, {
      metadata: { ...metadata, name: "kube-dns" },
      spec: { clusterIP, selector: metadata.labels, ports },
    }),
  ]);
  const container = {
    name,
    image: COREDNS_IMAGE,
    args: ["-conf", "/etc/coredns/Corefile"],
    volumeMounts: [{ name, mountPath: "/etc/coredns" }],
    readinessProbe: { httpGet: { path: "/ready", port: 8181 }, periodSeconds: 1 },
  };
  await client.create(Pods, {
    metadata,
    spec: { serviceAccountName: name, containers: [container], volumes: [{ name, configMap: { name } }] },
  });
  const isReady = async (): Promise<boolean> =>
    !!(await client.get(Pods, metadata))?.status?.containerStatuses?.[0]?.ready;
  await until("the cluster's DNS", isReady, { timeoutMs: 120_000 });
}

/** The machines' name server, on the gateway. It refuses every name at once, where a closed port would make CoreDNS retry. */
export async function startNameServer(lab: Lab): Promise<void> {
  const corefile = join(lab.directory, "Corefile");
  await writeFile(corefile, "unused.invalid {\n  errors\n}\n");
  await lab.spawn("name-server", [await buildGoTool(ADD_ONS.coreDns), "-conf", corefile]);
}
