{{/* The shim's objects, for its own chart and for tenant-cluster. Each template takes a root context. */}}
{{- define "nodeyard.shim" -}}
{{- range $part := list "namespace" "poolReports" "rbac" "workload" "guards" }}
---
{{ include (printf "nodeyard.shim.%s" $part) $ }}
{{- end }}
{{- end }}

{{- define "nodeyard.shim.namespace" }}
{{- if eq (include "nodeyard.claimNamespace" .) .Release.Namespace }}
{{- fail "claimNamespace: is the release's own, where providers could read the tenant's kubeconfig. Name another." }}
{{- end }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "nodeyard.claimNamespace" . | quote }}
  labels: {{- include "nodeyard.labels" (dict "root" .) | nindent 4 }}
  annotations:
    # Deleting it would destroy every machine, with no drain.
    helm.sh/resource-policy: keep
{{- end }}

{{- define "nodeyard.shim.poolReports" }}
{{- $annotations := dict "nodeyard.dev/configured-pools" (include "nodeyard.shim.pools" .) }}
# The shim fills it for `nodeyard status`. It is made here so that it goes with the release, and shows a shim that never starts.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodeyard.metadata" (dict "root" . "name" (printf "%s-pools" (include "nodeyard.shim.name" .)) "annotations" $annotations) | nindent 2 }}
    nodeyard.dev/pool-reports: {{ include "nodeyard.tenant" . | quote }}
{{- end }}

{{/* The pools as JSON, from either shape of autoNodes. */}}
{{- define "nodeyard.shim.pools" }}
{{- $pools := list }}
{{- $private := .Values.privateNodes | default dict }}
{{- $groups := $private.autoNodes | default list }}
{{- range $group := ternary (list $groups) $groups (kindIs "map" $groups) }}
{{- if and (ne (toString $private.enabled) "false") (ne (toString $group.enabled) "false") }}
{{- range concat ($group.static | default list) ($group.dynamic | default list) }}
{{- $pools = append $pools (dict "name" (toString .name) "provider" (.provider | default $group.provider | default "" | toString) "claimNamespace" (include "nodeyard.claimNamespace" $)) }}
{{- end }}
{{- end }}
{{- end }}
{{- toJson $pools }}
{{- end }}

{{- define "nodeyard.shim.rbac" }}
{{- $name := include "nodeyard.shim.name" . }}
{{- $own := dict "root" . "name" $name }}
{{- $claims := include "nodeyard.claimNamespace" . }}
{{- $providers := list }}
{{- range concat .Values.providerNamespaces (ternary (list .Release.Namespace) list (not (not .Values.tenant.isHost))) | uniq }}
{{- $providers = append $providers (dict "kind" "Group" "name" (printf "system:serviceaccounts:%s" .)) }}
{{- end }}
{{- $configMaps := list }}
{{- range list "ledger" "allocatable" "pools" "identity" "backoff" }}
{{- $configMaps = append $configMaps (printf "%s-%s" $name .) }}
{{- end -}}
{{ include "nodeyard.account" (merge (dict "configMaps" $configMaps "rules" (include "nodeyard.shim.ownRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "catalogue" "rules" (include "nodeyard.shim.nodeProviderRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "namespace" $claims "rules" (include "nodeyard.shim.claimRules" .)) $own) }}
{{- if $providers }}
---
{{ include "nodeyard.grant" (merge (dict "role" "providers" "namespace" $claims "subjects" $providers "rules" (include "nodeyard.shim.providerRules" .)) $own) }}
{{- end }}
{{- if .Values.tenant.isHost }}
---
{{ include "nodeyard.grant" (merge (dict "role" "tenant" "rules" (include "nodeyard.rbac.karpenter" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "tokens" "namespace" "kube-system" "rules" (print (include "nodeyard.rbac.joinTokens" .) (include "nodeyard.rbac.placeholders" .))) $own) }}
{{- end }}
{{- end }}

{{- define "nodeyard.shim.workload" }}
{{- $secret := .Values.tenant.kubeconfigSecret }}
{{- if and $secret .Values.tenant.isHost }}
{{- fail "tenant.isHost: cannot be set together with tenant.kubeconfigSecret. Keep one." }}
{{- else if not (or $secret .Values.tenant.isHost) }}
{{- fail "tenant.kubeconfigSecret: is missing. Name a Secret that has the tenant's kubeconfig under the key config, or set tenant.isHost to give this cluster the nodes." }}
{{- end }}
{{- $config := set (deepCopy .Values) "claimNamespace" (include "nodeyard.claimNamespace" .) }}
{{ include "nodeyard.workload" (dict "root" . "name" (include "nodeyard.shim.name" .) "config" $config "kubeconfigSecret" $secret "uninstallWeight" 1 "alerts" "nodeyard.shim.alerts" "metricRelabelings" "nodeyard.shim.metricRelabelings") }}
{{- end }}

{{- define "nodeyard.shim.guards" }}
{{- $claims := include "nodeyard.claimNamespace" . }}
{{- $guard := dict "root" . "name" (include "nodeyard.shim.name" .) "namespaces" (list $claims .Release.Namespace) "crds" (list "machineclaims") }}
{{- include "nodeyard.claimGuard" (set $guard "paramRef" (dict "namespace" $claims "selector" dict)) }}
{{- end }}

{{- define "nodeyard.shim.name" -}}
karpenter-shim-{{ include "nodeyard.tenant" . }}
{{- end }}

{{- define "nodeyard.shim.nodeProviderRules" }}
- { apiGroups: [nodeyard.dev], resources: [nodeproviders], verbs: [list, watch] }
- { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
{{- end }}

{{/* The shim lists its namespace's ConfigMaps to find the ledger of a former tenant.name. */}}
{{- define "nodeyard.shim.ownRules" }}
- { apiGroups: [""], resources: [configmaps], verbs: [list] }
{{- end }}

{{- define "nodeyard.shim.claimRules" }}
- { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [""], resources: [secrets], verbs: [get, create, update, patch, delete] }
{{- end }}

{{- define "nodeyard.shim.providerRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get] }
- { apiGroups: [""], resources: [secrets], resourceNames: [boot-logs.nodeyard.dev], verbs: [create, patch, delete] }
{{- end }}
