{{- define "shim.name" -}}
karpenter-shim-{{ include "nodeyard.tenant" . }}
{{- end }}

{{- define "shim.nodeProviderRules" }}
- { apiGroups: [nodeyard.dev], resources: [nodeproviders], verbs: [list, watch] }
- { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
{{- end }}

{{/* The shim lists its namespace's ConfigMaps to find the ledger of a former tenant.name. */}}
{{- define "shim.ownRules" }}
- { apiGroups: [""], resources: [configmaps], verbs: [list] }
{{- end }}

{{- define "shim.claimRules" }}
- { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [""], resources: [secrets], verbs: [get, create, update, patch, delete] }
{{- end }}

{{- define "shim.providerRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get] }
{{- end }}

{{- define "shim.alerts" }}
- alert: NodeyardMachinesFail
  expr: sum by (namespace, service, pool) (increase(nodeyard_machines_total{ {{- . }}, outcome=~"Failed|JoinTimeout|InitTimeout"}[1h])) >= 2
  labels: { severity: warning }
  annotations: { summary: A pool's machines are built and never work. Run nodeyard explain on one of its pending pods. }
- alert: NodeyardShimBlocked
  expr: max by (namespace, service, reason) (nodeyard_shim_blocked{ {{- . }}}) > 0
  for: 5m
  labels: { severity: warning }
  annotations: { summary: A shim adds and removes no nodes. Run nodeyard status for the cause. }
{{- end }}
