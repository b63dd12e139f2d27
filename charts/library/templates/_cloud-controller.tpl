{{/*
cloud-controller's objects, except its proxies, for its own chart and for tenant-cluster. Each template takes a root context.
Its uninstall hook releases the tenant, so a chart with another hook puts a higher `uninstallWeight` into the context.
*/}}
{{- define "nodeyard.cloud" -}}
{{ include "nodeyard.cloud.rbac" . }}
---
{{ include "nodeyard.cloud.workload" . }}
{{- end }}

{{- define "nodeyard.cloud.rbac" }}
{{- $name := include "nodeyard.cloud.name" . }}
{{- $own := dict "root" . "name" $name -}}
{{- $configMaps := list (printf "%s-plan" $name) (printf "%s-ledger" $name) (printf "%s-tenant" $name) }}
{{- /* The UID of its namespace tells it from an install of the same name on another host. */}}
{{- $rule := dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" (list .Release.Namespace) "verbs" (list "get") -}}
{{ include "nodeyard.account" (merge (dict "configMaps" $configMaps "rules" (toYaml (list $rule))) $own) }}
{{- if not .Values.tenant.kubeconfigSecret }}
---
{{ include "nodeyard.grant" (merge (dict "role" "tenant" "rules" (include "nodeyard.cloud.tenantRules" .)) $own) }}
{{- end }}
{{- with include "nodeyard.cloud.claimNamespace" . }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "namespace" . "rules" (include "nodeyard.cloud.claimRules" $)) $own) }}
{{- end }}
{{- if eq .Values.loadBalancer.backEnd "host" }}
---
{{ include "nodeyard.grant" (merge (dict "role" "mirrors" "namespace" (.Values.loadBalancer.host.namespace | default .Release.Namespace) "rules" (include "nodeyard.cloud.mirrorRules" .)) $own) }}
{{- else if eq .Values.loadBalancer.backEnd "nginx" }}
---
{{ include "nodeyard.grant" (merge (dict "role" "reports" "namespace" .Release.Namespace "rules" (include "nodeyard.cloud.reportRules" .)) $own) }}
{{- end }}
{{- end }}

{{- define "nodeyard.cloud.workload" }}
{{- $backEnd := .Values.loadBalancer.backEnd }}
{{- $secret := .Values.tenant.kubeconfigSecret }}
{{- if and $secret (eq $backEnd "nginx") }}
{{- fail "loadBalancer.backEnd: nginx runs on the nodes of the cluster that this chart is installed in. Install it in the tenant for that, and here set host or none." }}
{{- end }}
{{- if and (not $secret) (eq $backEnd "host") }}
{{- fail "tenant.kubeconfigSecret: is missing, and the host back end serves another cluster. Name a Secret that has its kubeconfig under the key config." }}
{{- end }}
{{- $config := deepCopy .Values }}
{{- with include "nodeyard.cloud.claimNamespace" . }}
{{- $_ := set $config "claimNamespace" . }}
{{- end }}
{{ include "nodeyard.workload" (dict "root" . "name" (include "nodeyard.cloud.name" .) "config" $config "kubeconfigSecret" $secret "uninstallWeight" (.uninstallWeight | default 1)) }}
{{- end }}

{{- define "nodeyard.cloud.name" -}}
cloud-controller-{{ include "nodeyard.tenant" . }}
{{- end }}

{{/* Under the umbrella it serves the machines of the shim beside it. */}}
{{- define "nodeyard.cloud.claimNamespace" -}}
{{ if or .Values.claimNamespace (hasKey (.Values.global | default dict) "nodeyard") }}{{ include "nodeyard.claimNamespace" . }}{{ end }}
{{- end }}

{{- define "nodeyard.cloud.tenantRules" }}
{{ include "nodeyard.rbac.balancers" . }}
{{- if eq .Values.loadBalancer.backEnd "nginx" }}
{{ include "nodeyard.rbac.hostPorts" . }}
{{- end }}
{{- if include "nodeyard.cloud.claimNamespace" . }}
{{ include "nodeyard.rbac.nodeLifeCycle" . }}
{{- end }}
{{- end }}

{{- define "nodeyard.cloud.claimRules" }}
- { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch] }
{{- end }}

{{- define "nodeyard.cloud.mirrorRules" }}
- { apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, create, patch, delete] }
{{- end }}

{{- define "nodeyard.cloud.reportRules" }}
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch] }
{{- end }}
