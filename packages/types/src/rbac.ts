// The RBAC rules that the services need in a tenant or an infrastructure cluster. `nodeyard access` grants them, and so do
// the charts when that cluster is the host.
import { GROUP } from "./label-keys.ts";
import { clusterScoped, namespaced } from "./resource.ts";
import { SPARE_PRIORITY_CLASS } from "./spare.ts";

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

export const RBAC = "rbac.authorization.k8s.io";
export const Roles = namespaced(`${RBAC}/v1`, "Role");
export const RoleBindings = namespaced(`${RBAC}/v1`, "RoleBinding");
export const ClusterRoles = clusterScoped(`${RBAC}/v1`, "ClusterRole");
export const ClusterRoleBindings = clusterScoped(`${RBAC}/v1`, "ClusterRoleBinding");

/** `verbs`, `resources` and `names` are separated by spaces. */
function allow(verbs: string, group: string, resources: string, names?: string): PolicyRule {
  const rule = { apiGroups: [group], resources: resources.split(" "), verbs: verbs.split(" ") };
  return names ? { ...rule, resourceNames: names.split(" ") } : rule;
}

const CERTIFICATES = "certificates.k8s.io";
const approveKubeletCertificates = allow("approve", CERTIFICATES, "signers", "kubernetes.io/kubelet-serving");
const reviews = [
  allow("create", "authentication.k8s.io", "tokenreviews"),
  allow("create", "authorization.k8s.io", "subjectaccessreviews"),
];
const events = allow("get create patch", "", "events");

export const RBAC_RULES = {
  syncedNodes: [
    allow("get list watch create patch delete", "", "nodes"),
    allow("update", "", "nodes/status"),
    allow("list watch", "", "pods"),
  ],
  /** In kube-node-lease. */
  heartbeats: [allow("create patch", "coordination.k8s.io", "leases")],
  kubeletProxy: [
    allow("get list", "", "pods"),
    allow("list watch", "", "configmaps", "extension-apiserver-authentication"),
    allow("get create delete", CERTIFICATES, "certificatesigningrequests"),
    allow("patch", CERTIFICATES, "certificatesigningrequests/approval"),
    approveKubeletCertificates,
    ...reviews,
  ],
  karpenter: [
    allow(
      "get list watch",
      "",
      "pods nodes namespaces persistentvolumes persistentvolumeclaims replicationcontrollers",
    ),
    allow("get list watch", "storage.k8s.io", "storageclasses csinodes volumeattachments"),
    allow("get list watch", "apps", "daemonsets deployments replicasets statefulsets"),
    allow("get list watch", "policy", "poddisruptionbudgets"),
    allow("create patch update delete", "", "nodes"),
    allow("patch", "", "nodes/status"),
    allow("delete", "", "pods"),
    allow("create", "", "pods/eviction"),
    allow("get list watch create update patch delete", "karpenter.sh", "nodepools nodeclaims"),
    allow(
      "update patch",
      "karpenter.sh",
      "nodepools/status nodeclaims/status nodepools/finalizers nodeclaims/finalizers",
    ),
    allow("get list watch create patch delete", GROUP, "machineclasses"),
    allow("update", GROUP, "machineclasses/status"),
    allow(
      "get create patch",
      "apiextensions.k8s.io",
      "customresourcedefinitions",
      `nodepools.karpenter.sh nodeclaims.karpenter.sh machineclasses.${GROUP}`,
    ),
    allow("get", "", "configmaps", "cluster-info kubeadm-config kubelet-config kube-root-ca.crt"),
    allow("get", "discovery.k8s.io", "endpointslices", "kubernetes"),
    allow("create patch", "scheduling.k8s.io", "priorityclasses", SPARE_PRIORITY_CLASS),
    events,
    ...reviews,
  ],
  /** In kube-system. A token's name is not known beforehand. */
  joinTokens: [allow("get create delete", "", "secrets")],
  /** In kube-system, for spare capacity. */
  placeholders: [allow("create patch delete", "apps", "deployments")],
  balancers: [
    allow("get list watch", "", "services nodes"),
    allow("patch", "", "services services/status"),
    allow("list watch", "discovery.k8s.io", "endpointslices"),
    allow("get", "", "namespaces", "kube-system"),
    events,
  ],
  hostPorts: [allow("list watch", "", "pods")],
  nodeLifeCycle: [
    allow("patch delete", "", "nodes"),
    allow("list", "", "pods"),
    allow("patch", "", "nodes/status"),
    allow("list watch", CERTIFICATES, "certificatesigningrequests"),
    allow("update", CERTIFICATES, "certificatesigningrequests/approval"),
    approveKubeletCertificates,
  ],
  /** In the VMs' namespace. */
  vms: [
    allow("get list watch create delete", "kubevirt.io", "virtualmachines"),
    allow("get list watch delete", "kubevirt.io", "virtualmachineinstances"),
    allow("list watch delete", "cdi.kubevirt.io", "datavolumes"),
    allow("get list delete", "", "persistentvolumeclaims"),
    allow("get create delete", "", "secrets"),
    allow("get", "", "pods/log"),
    allow("list", "", "events"),
    allow("list watch", "", "resourcequotas"),
    allow("get create", "policy", "poddisruptionbudgets"),
  ],
  preflight: [
    allow("get", "", "namespaces", "kube-system"),
    allow("list watch", "", "nodes pods persistentvolumeclaims"),
    allow("list watch", "apps", "deployments", "csi-provisioner"),
    allow("list watch", "storage.k8s.io", "storageclasses csidrivers csinodes"),
    allow("list watch", "kubevirt.io", "kubevirts"),
    allow("list watch", "instancetype.kubevirt.io", "virtualmachineinstancetypes virtualmachineclusterinstancetypes"),
    allow("list watch", "cdi.kubevirt.io", "datasources storageprofiles"),
    allow("list watch", "k8s.cni.cncf.io", "network-attachment-definitions"),
    // Harvester refuses a VM whose creator may not get its image.
    allow("get list watch", "harvesterhci.io", "virtualmachineimages"),
    // Other Settings hold keys and passwords.
    allow("list watch", "harvesterhci.io", "settings", "overcommit-config additional-guest-memory-overhead-ratio"),
    allow("list watch", "devices.harvesterhci.io", "pcidevices pcideviceclaims vgpudevices"),
    allow("list watch", "longhorn.io", "nodes settings backingimages"),
  ],
  /** In the namespace of the Machines. It may not read Secrets: the infrastructure's credentials are there. */
  clusterApi: [
    allow("get list", "cluster.x-k8s.io", "clusters"),
    allow("get list watch create delete", "cluster.x-k8s.io", "machines"),
    allow("create delete", "", "secrets"),
  ],
} satisfies Record<string, PolicyRule[]>;
