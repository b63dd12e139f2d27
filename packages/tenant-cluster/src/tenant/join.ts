// What `kubeadm init` would have left for `kubeadm join`, under kubeadm's names.
import { EndpointSlices, getAddressInRange, namespaced } from "@nodeyard/types";
import {
  bindClusterRole,
  buildConfigMap,
  declare,
  type Desired,
  formatYaml,
  grantConfigMap,
  grantRules,
  SYSTEM_NAMESPACE,
  toGroup,
  toUser,
} from "./desired.ts";
import type { Endpoint, TenantSettings } from "./settings.ts";

export const BOOTSTRAPPERS = toGroup("system:bootstrappers:kubeadm:default-node-token");
const NODES = toGroup("system:nodes");
const SIGNING_ROLE = "system:certificates.k8s.io:certificatesigningrequests";

const Endpoints = namespaced("v1", "Endpoints", "endpoints");

/** The tenth address of an IPv4 Service range, as with kubeadm. */
export function computeDnsAddress(serviceCIDR: string): string {
  return getAddressInRange(serviceCIDR, 10);
}

export function formatServerUrl({ host, port }: Endpoint): string {
  return `https://${host}:${port}`;
}

export function buildJoinObjects(settings: TenantSettings, apiServer: Endpoint): Desired[] {
  const clusterInfo = { namespace: "kube-public", name: "cluster-info" };
  const kubeadm = { namespace: SYSTEM_NAMESPACE, name: "kubeadm-config" };
  const kubelet = { namespace: SYSTEM_NAMESPACE, name: "kubelet-config" };
  const getNodes = { apiGroups: [""], resources: ["nodes"], verbs: ["get"] };
  return [
    // The signer adds a key for each token, which an apply leaves alone.
    buildConfigMap(clusterInfo, { kubeconfig: formatYaml(buildDiscoveryKubeconfig(settings, apiServer)) }),
    buildConfigMap(kubeadm, { ClusterConfiguration: formatYaml(buildClusterConfiguration(settings, apiServer)) }),
    buildConfigMap(kubelet, { kubelet: formatYaml(buildKubeletConfiguration(settings)) }),
    ...grantConfigMap("kubeadm:bootstrap-signer-clusterinfo", clusterInfo, [toUser("system:anonymous")]),
    ...grantConfigMap("kubeadm:nodes-kubeadm-config", kubeadm, [BOOTSTRAPPERS, NODES]),
    ...grantConfigMap("kubeadm:kubelet-config", kubelet, [BOOTSTRAPPERS, NODES]),
    ...grantRules({ name: "kubeadm:get-nodes" }, [getNodes], [BOOTSTRAPPERS]),
    bindClusterRole("kubeadm:kubelet-bootstrap", "system:node-bootstrapper", [BOOTSTRAPPERS]),
    bindClusterRole("kubeadm:node-autoapprove-bootstrap", `${SIGNING_ROLE}:nodeclient`, [BOOTSTRAPPERS]),
    bindClusterRole("kubeadm:node-autoapprove-certificate-rotation", `${SIGNING_ROLE}:selfnodeclient`, [NODES]),
    ...buildApiServerEndpoints(apiServer),
  ];
}

function buildDiscoveryKubeconfig({ caCertificate }: TenantSettings, apiServer: Endpoint): object {
  const authority = Buffer.from(caCertificate).toString("base64");
  const cluster = { server: formatServerUrl(apiServer), "certificate-authority-data": authority };
  return { apiVersion: "v1", kind: "Config", clusters: [{ name: "", cluster }] };
}

function buildClusterConfiguration({ name, version, network }: TenantSettings, { host, port }: Endpoint): object {
  return {
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "ClusterConfiguration",
    clusterName: name,
    kubernetesVersion: version,
    controlPlaneEndpoint: `${host}:${port}`,
    networking: { podSubnet: network.podCIDR, serviceSubnet: network.serviceCIDR, dnsDomain: network.clusterDomain },
  };
}

/** kubeadm's own defaults. `resolvConf` stays unset, because kubeadm chooses it on each machine. */
function buildKubeletConfiguration({ network }: TenantSettings): object {
  return {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    authentication: {
      anonymous: { enabled: false },
      webhook: { enabled: true },
      x509: { clientCAFile: "/etc/kubernetes/pki/ca.crt" },
    },
    authorization: { mode: "Webhook" },
    cgroupDriver: "systemd",
    clusterDNS: [computeDnsAddress(network.serviceCIDR)],
    clusterDomain: network.clusterDomain,
    healthzBindAddress: "127.0.0.1",
    healthzPort: 10_248,
    rotateCertificates: true,
    staticPodPath: "/etc/kubernetes/manifests",
  };
}

/** The Service `kubernetes` leads to the outside endpoint, because machines do not reach the API server's pod. */
function buildApiServerEndpoints({ addresses, port }: Endpoint): Desired[] {
  const service = { namespace: "default", name: "kubernetes" };
  const ports = [{ name: "https", port, protocol: "TCP" }];
  return [
    declare(EndpointSlices, {
      metadata: { ...service, labels: { "kubernetes.io/service-name": service.name } },
      addressType: "IPv4",
      endpoints: addresses.map((address) => ({ addresses: [address], conditions: { ready: true } })),
      ports,
    }),
    declare(Endpoints, {
      metadata: { ...service, labels: { "endpointslice.kubernetes.io/skip-mirror": "true" } },
      subsets: [{ addresses: addresses.map((ip) => ({ ip })), ports }],
    }),
  ];
}
