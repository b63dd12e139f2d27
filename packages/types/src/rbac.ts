// What the services need in clusters other than the host. `nodeyard access` grants it, and so do the charts when that cluster is the host.
import { GROUP } from "./label-keys.ts";
import { clusterScoped, namespaced } from "./resource.ts";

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

/** Lists are words with spaces between them. */
function may(verbs: string, group: string, resources: string, names?: string): PolicyRule {
  const rule = { apiGroups: [group], resources: resources.split(" "), verbs: verbs.split(" ") };
  return names ? { ...rule, resourceNames: names.split(" ") } : rule;
}

const CERTIFICATES = "certificates.k8s.io";
const approvesKubelets = may("approve", CERTIFICATES, "signers", "kubernetes.io/kubelet-serving");
const reviews = [
  may("create", "authentication.k8s.io", "tokenreviews"),
  may("create", "authorization.k8s.io", "subjectaccessreviews"),
];
const events = may("get create patch", "", "events");

export const RBAC_RULES = {
  syncedNodes: [
    may("get list watch create patch delete", "", "nodes"),
    may("update", "", "nodes/status"),
    may("list watch", "", "pods"),
  ],
  /** In kube-node-lease. */
  heartbeats: [may("create patch", "coordination.k8s.io", "leases")],
  kubeletProxy: [
    may("get list", "", "pods"),
    may("list watch", "", "configmaps", "extension-apiserver-authentication"),
    may("get create delete", CERTIFICATES, "certificatesigningrequests"),
    may("patch", CERTIFICATES, "certificatesigningrequests/approval"),
    approvesKubelets,
    ...reviews,
  ],
  karpenter: [
    may("get list watch", "", "pods nodes namespaces persistentvolumes persistentvolumeclaims replicationcontrollers"),
    may("get list watch", "storage.k8s.io", "storageclasses csinodes volumeattachments"),
    may("get list watch", "apps", "daemonsets deployments replicasets statefulsets"),
    may("get list watch", "policy", "poddisruptionbudgets"),
    may("patch update delete", "", "nodes"),
    may("patch", "", "nodes/status"),
    may("delete", "", "pods"),
    may("create", "", "pods/eviction"),
    may("get list watch create update patch delete", "karpenter.sh", "nodepools nodeclaims"),
    may(
      "update patch",
      "karpenter.sh",
      "nodepools/status nodeclaims/status nodepools/finalizers nodeclaims/finalizers",
    ),
    may("get list watch create patch delete", GROUP, "machineclasses"),
    may("update", GROUP, "machineclasses/status"),
    may(
      "get create patch",
      "apiextensions.k8s.io",
      "customresourcedefinitions",
      `nodepools.karpenter.sh nodeclaims.karpenter.sh machineclasses.${GROUP}`,
    ),
    may("get", "", "configmaps", "cluster-info kubeadm-config kubelet-config kube-root-ca.crt"),
    may("get", "discovery.k8s.io", "endpointslices", "kubernetes"),
    events,
    ...reviews,
  ],
  /** In kube-system. A token's name is not known beforehand. */
  joinTokens: [may("get create delete", "", "secrets")],
  balancers: [
    may("get list watch", "", "services nodes"),
    may("patch", "", "services services/status"),
    may("list watch", "discovery.k8s.io", "endpointslices"),
    may("get", "", "namespaces", "kube-system"),
    events,
  ],
  hostPorts: [may("list watch", "", "pods")],
  nodeLifeCycle: [
    may("patch delete", "", "nodes"),
    may("patch", "", "nodes/status"),
    may("list watch", CERTIFICATES, "certificatesigningrequests"),
    may("update", CERTIFICATES, "certificatesigningrequests/approval"),
    approvesKubelets,
  ],
  /** In the VMs' namespace. */
  vms: [
    may("get list watch create delete", "kubevirt.io", "virtualmachines"),
    may("get list watch delete", "kubevirt.io", "virtualmachineinstances"),
    may("list watch delete", "cdi.kubevirt.io", "datavolumes"),
    may("get list delete", "", "persistentvolumeclaims"),
    may("get create delete", "", "secrets"),
    may("list", "", "events"),
    may("list watch", "", "resourcequotas"),
    may("get create", "policy", "poddisruptionbudgets"),
  ],
  preflight: [
    may("get", "", "namespaces", "kube-system"),
    may("list watch", "", "nodes pods persistentvolumeclaims"),
    may("list watch", "apps", "deployments", "csi-provisioner"),
    may("list watch", "storage.k8s.io", "storageclasses csidrivers csinodes"),
    may("list watch", "kubevirt.io", "kubevirts"),
    may("list watch", "instancetype.kubevirt.io", "virtualmachineinstancetypes virtualmachineclusterinstancetypes"),
    may("list watch", "cdi.kubevirt.io", "datasources storageprofiles"),
    may("list watch", "k8s.cni.cncf.io", "network-attachment-definitions"),
    // Harvester refuses a VM whose creator may not get its image.
    may("get list watch", "harvesterhci.io", "virtualmachineimages"),
    // Other Settings hold keys and passwords.
    may("list watch", "harvesterhci.io", "settings", "overcommit-config additional-guest-memory-overhead-ratio"),
    may("list watch", "devices.harvesterhci.io", "pcidevices pcideviceclaims vgpudevices"),
    may("list watch", "longhorn.io", "nodes settings backingimages"),
  ],
} satisfies Record<string, PolicyRule[]>;
