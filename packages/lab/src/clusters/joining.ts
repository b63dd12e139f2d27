// What `kubeadm init` would have left in a cluster, so that `kubeadm join` works.
import { randomBytes } from "node:crypto";
import type { Client } from "@nodeyard/kube";
import {
  ClusterRoleBindings,
  ClusterRoles,
  ConfigMaps,
  type Labels,
  RBAC,
  RoleBindings,
  Roles,
  Secrets,
} from "@nodeyard/types";
import { stringify } from "yaml";
import { MACHINE_KUBELET_CONFIG } from "../machines/real/settings.ts";
import { KUBERNETES } from "../tools/pins.ts";
import { buildKubeconfig, computePublicKeyPin } from "./credentials.ts";

export interface JoinPoint {
  /** host:port, as machines reach it. */
  endpoint: string;
  ca: string;
}

const JOINERS = "system:bootstrappers:kubeadm:default-node-token";

const KUBELET_CONFIG = {
  ...MACHINE_KUBELET_CONFIG,
  authentication: { x509: { clientCAFile: "/etc/kubernetes/pki/ca.crt" } },
  cgroupDriver: "cgroupfs",
  containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
  resolvConf: "",
};

export async function makeJoinable(client: Client, { endpoint, ca }: JoinPoint): Promise<void> {
  const clusterConfiguration = {
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "ClusterConfiguration",
    kubernetesVersion: `v${KUBERNETES.version}`,
    controlPlaneEndpoint: endpoint,
  };
  const binding = (kind: string, name: string, groups: string[]): object => ({
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: groups.map((group) => ({ apiGroup: RBAC, kind: "Group", name: group })),
  });
  const publish = (
    namespace: string,
    name: string,
    data: Record<string, string>,
    readers: string[],
  ): Promise<unknown>[] => {
    const metadata = { namespace, name };
    const rules = [{ apiGroups: [""], resources: ["configmaps"], resourceNames: [name], verbs: ["get"] }];
    return [
      client.create(ConfigMaps, { metadata, data }),
      client.create(Roles, { metadata, rules }),
      client.create(RoleBindings, { metadata, ...binding("Role", name, readers) }),
    ];
  };
  const grant = (role: string, group: string): Promise<unknown> =>
    client.create(ClusterRoleBindings, { metadata: { name: `lab:${role}` }, ...binding("ClusterRole", role, [group]) });

  const members = [JOINERS, "system:nodes"];
  await Promise.all([
    ...publish("kube-public", "cluster-info", { kubeconfig: buildKubeconfig("", `https://${endpoint}`, ca) }, [
      "system:unauthenticated",
    ]),
    ...publish("kube-system", "kubeadm-config", { ClusterConfiguration: stringify(clusterConfiguration) }, members),
    ...publish("kube-system", "kubelet-config", { kubelet: stringify(KUBELET_CONFIG) }, members),
    client.create(ClusterRoles, {
      metadata: { name: "get-nodes" },
      rules: [{ apiGroups: [""], resources: ["nodes"], verbs: ["get"] }],
    }),
    grant("get-nodes", JOINERS),
    grant("system:node-bootstrapper", JOINERS),
    grant("system:certificates.k8s.io:certificatesigningrequests:nodeclient", JOINERS),
  ]);
}

/** cloud-init data for a node that the lab adds itself, as a cluster's operator would. It shares no code with the shim. */
export async function createOperatorJoinData(
  client: Client,
  { endpoint, ca }: JoinPoint,
  labels: Labels,
  kubeletFlags: Labels = {},
): Promise<string> {
  const [id, secret] = [randomBytes(3).toString("hex"), randomBytes(8).toString("hex")];
  const usages = { "usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true" };
  await client.create(Secrets, {
    metadata: { namespace: "kube-system", name: `bootstrap-token-${id}` },
    type: "bootstrap.kubernetes.io/token",
    stringData: { "token-id": id, "token-secret": secret, "auth-extra-groups": JOINERS, ...usages },
  });
  const nodeLabels = Object.entries(labels).map((pair) => pair.join("="));
  const configuration = {
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "JoinConfiguration",
    discovery: {
      bootstrapToken: {
        apiServerEndpoint: endpoint,
        token: `${id}.${secret}`,
        caCertHashes: [computePublicKeyPin(ca)],
      },
    },
    nodeRegistration: {
      kubeletExtraArgs: Object.entries({ "node-labels": nodeLabels.join(), ...kubeletFlags }).map(([name, value]) => ({
        name,
        value,
      })),
    },
  };
  const path = "/etc/join.json";
  const cloudConfig = {
    write_files: [{ path, content: JSON.stringify(configuration) }],
    runcmd: [`kubeadm join --config ${path}`],
  };
  return `#cloud-config\n${JSON.stringify(cloudConfig)}\n`;
}
