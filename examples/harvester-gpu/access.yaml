# For Harvester: an account that makes VMs in one namespace, and reads what the preflight needs.
apiVersion: v1
kind: ServiceAccount
metadata: { name: nodeyard, namespace: vms }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: nodeyard, namespace: vms }
rules:
  - { apiGroups: [kubevirt.io], resources: [virtualmachines], verbs: [get, list, watch, create, delete] }
  - { apiGroups: [kubevirt.io], resources: [virtualmachineinstances], verbs: [get, list, watch, delete] }
  - { apiGroups: [cdi.kubevirt.io], resources: [datavolumes], verbs: [list, watch, delete] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, delete] }
  - { apiGroups: [""], resources: [secrets], verbs: [get, create, delete] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create] }
  - { apiGroups: [""], resources: [pods, events, resourcequotas], verbs: [list, watch] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: nodeyard, namespace: vms }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodeyard }
subjects: [{ kind: ServiceAccount, name: nodeyard, namespace: vms }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: nodeyard-preflight }
rules:
  # Only this first rule is needed to build. Without any other, that part is reported as not checked.
  - { apiGroups: [harvesterhci.io], resources: [virtualmachineimages], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  - { apiGroups: [""], resources: [nodes, pods], verbs: [list, watch] }
  - { apiGroups: [apps], resources: [deployments], resourceNames: [csi-provisioner], verbs: [list, watch] }
  - { apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers, csinodes], verbs: [list, watch] }
  - { apiGroups: [kubevirt.io], resources: [kubevirts], verbs: [list, watch] }
  - { apiGroups: [cdi.kubevirt.io], resources: [storageprofiles], verbs: [list, watch] }
  - { apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list, watch] }
  - apiGroups: [harvesterhci.io]
    resources: [settings]
    resourceNames: [overcommit-config, additional-guest-memory-overhead-ratio]
    verbs: [list, watch]
  - {
      apiGroups: [devices.harvesterhci.io],
      resources: [pcidevices, pcideviceclaims, vgpudevices],
      verbs: [list, watch],
    }
  - { apiGroups: [longhorn.io], resources: [nodes, settings, backingimages], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: nodeyard-preflight }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodeyard-preflight }
subjects: [{ kind: ServiceAccount, name: nodeyard, namespace: vms }]
---
# Harvester's forced maintenance mode must wait until a worker's node is drained.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: drain-first.vms.nodeyard.dev }
spec:
  matchConstraints:
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: vms } }
    objectSelector: { matchExpressions: [{ key: nodeyard.dev/claim-uid, operator: Exists }] }
    resourceRules:
      - { apiGroups: [kubevirt.io], apiVersions: ["*"], operations: [UPDATE], resources: [virtualmachines] }
  validations:
    - expression: >-
        request.userInfo.username != 'system:serviceaccount:harvester-system:harvester'
        || object.spec.?runStrategy.orValue('') != 'Halted'
        || oldObject.spec.?runStrategy.orValue('') == 'Halted'
        || !oldObject.?status.?ready.orValue(false)
      message: This VM is a node. Wait until nodeyard has drained it, or delete its MachineClaim.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: drain-first.vms.nodeyard.dev }
spec: { policyName: drain-first.vms.nodeyard.dev, validationActions: [Deny] }
