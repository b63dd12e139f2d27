# Set the image. In another namespace than nodeyard, add that to each shim's providerNamespaces.
apiVersion: v1
kind: ServiceAccount
metadata: { name: custom-my-cloud, namespace: nodeyard }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: custom-my-cloud }
rules:
  - { apiGroups: [nodeyard.dev], resources: [nodeproviders], verbs: [list, watch] }
  - { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch, patch] }
  - { apiGroups: [nodeyard.dev], resources: [nodeproviders/status, machineclaims/status], verbs: [update] }
  - { apiGroups: [""], resources: [events], verbs: [get, create, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: custom-my-cloud }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: custom-my-cloud }
subjects: [{ kind: ServiceAccount, name: custom-my-cloud, namespace: nodeyard }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: custom-my-cloud, namespace: nodeyard }
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [custom-my-cloud], verbs: [get, update] }
  # The ledger, and a usage record for each tenant.
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, delete] }
  - { apiGroups: [""], resources: [configmaps], resourceNames: [custom-my-cloud-ledger], verbs: [watch, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: custom-my-cloud, namespace: nodeyard }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: custom-my-cloud }
subjects: [{ kind: ServiceAccount, name: custom-my-cloud, namespace: nodeyard }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: custom-my-cloud, namespace: nodeyard }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: custom-my-cloud }
  template:
    metadata:
      labels: { app.kubernetes.io/name: custom-my-cloud }
    spec:
      serviceAccountName: custom-my-cloud
      # Not on a machine that it may have to destroy.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{ matchExpressions: [{ key: karpenter.sh/nodepool, operator: DoesNotExist }] }]
      securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: provider
          image: registry.example/my-cloud-provider:0.1.0
          command: [node, dist/main.js]
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          readinessProbe: { httpGet: { path: /readyz, port: 8081 } }
          livenessProbe: { httpGet: { path: /healthz, port: 8081 }, failureThreshold: 6 }
