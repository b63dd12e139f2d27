{{- include "nodeyard.inherit" . }}
{{- $proxy := .Values.kubeletProxy }}
{{- $own := dict "root" . "name" (include "syncer.name" .) }}
{{ include "nodeyard.account" (merge (dict "rules" (include "syncer.serviceRules" $proxy)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "pods" "namespace" (include "nodeyard.tenantNamespace" .) "rules" (include "syncer.podRules" $proxy)) $own) }}
{{- if or $proxy.enabled .Values.followHostNodes (ne (include "syncer.policy" . | fromJson).mode "fake") }}
---
{{ include "nodeyard.grant" (merge (dict "role" "nodes" "rules" (include "syncer.nodeRules" .)) $own) }}
{{- end }}
