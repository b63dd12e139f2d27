{{- include "cluster.checkValues" . }}
{{- $name := .Release.Name }}

{{- define "cluster.sidecarRules" }}
- { apiGroups: [""], resources: [secrets], resourceNames: [{{ printf "%s-keys" .Release.Name | quote }}], verbs: [get, list, watch, update] }
- { apiGroups: [""], resources: [configmaps], resourceNames: [{{ printf "%s-status" .Release.Name | quote }}], verbs: [get, list, watch, patch] }
# For a restore, each sidecar deletes its own pod. RBAC cannot say "its own", nor limit create by name.
- { apiGroups: [""], resources: [pods], verbs: [get, list, delete] }
- { apiGroups: [""], resources: [events], verbs: [get, create, patch] }
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
{{- end }}

{{- define "cluster.controlPlaneRules" }}
{{- include "cluster.sidecarRules" . }}
- { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ printf "%s-control-plane" .Release.Name | quote }}], verbs: [get, update] }
- { apiGroups: [""], resources: [secrets], resourceNames: {{ include "cluster.kubeconfigSecrets" . }}, verbs: [get, patch] }
- { apiGroups: [""], resources: [services], resourceNames: [{{ quote .Release.Name }}], verbs: [list, watch] }
{{- end }}

{{- define "cluster.etcdRules" }}
{{- include "cluster.sidecarRules" . }}
- { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ printf "%s-defragment" .Release.Name | quote }}], verbs: [get, update] }
- { apiGroups: [""], resources: [secrets], verbs: [create] }
{{- end }}

{{- /* For a node port's address, and to report ranges that clash. */}}
{{- define "cluster.hostNetworkRules" }}
- { apiGroups: [""], resources: [nodes], verbs: [list] }
- { apiGroups: [networking.k8s.io], resources: [servicecidrs], verbs: [list] }
{{- end }}

{{- range $account, $rules := dict $name "cluster.controlPlaneRules" (printf "%s-etcd" $name) "cluster.etcdRules" }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nodeyard.metadata" (dict "root" $ "name" $account) | nindent 2 }}
---
{{ include "nodeyard.grant" (dict "root" $ "name" $account "account" $account "role" "sidecar" "namespace" $.Release.Namespace "rules" (include $rules $)) }}
---
{{- end }}
{{ include "nodeyard.grant" (dict "root" . "name" $name "account" $name "role" "host-network" "rules" (include "cluster.hostNetworkRules" .)) }}
