{{- include "nodeyard.inherit" . }}
{{- $name := include "cloud.name" . }}
{{- $own := dict "root" . "name" $name -}}
{{- $configMaps := list (printf "%s-plan" $name) (printf "%s-ledger" $name) (printf "%s-tenant" $name) }}
{{- /* The UID of its namespace tells it from an install of the same name on another host. */}}
{{- $rule := dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" (list .Release.Namespace) "verbs" (list "get") -}}
{{ include "nodeyard.account" (merge (dict "configMaps" $configMaps "rules" (toYaml (list $rule))) $own) }}
{{- if not .Values.tenant.kubeconfigSecret }}
---
{{ include "nodeyard.grant" (merge (dict "role" "tenant" "rules" (include "cloud.tenantRules" .)) $own) }}
{{- end }}
{{- with include "cloud.claimNamespace" . }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "namespace" . "rules" (include "cloud.claimRules" $)) $own) }}
{{- end }}
{{- if eq .Values.loadBalancer.backEnd "host" }}
---
{{ include "nodeyard.grant" (merge (dict "role" "mirrors" "namespace" (.Values.loadBalancer.host.namespace | default .Release.Namespace) "rules" (include "cloud.mirrorRules" .)) $own) }}
{{- else if eq .Values.loadBalancer.backEnd "nginx" }}
---
{{ include "nodeyard.grant" (merge (dict "role" "reports" "namespace" .Release.Namespace "rules" (include "cloud.reportRules" .)) $own) }}
{{- end }}
