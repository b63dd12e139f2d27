{{- include "nodeyard.inherit" . }}
{{- $name := include "cloud.name" . }}
{{- $own := dict "root" . "name" $name -}}
{{ include "nodeyard.account" (merge (dict "configMaps" (list (printf "%s-plan" $name) (printf "%s-ledger" $name))) $own) }}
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
