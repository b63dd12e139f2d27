{{- define "provider.hostRules" }}
- { apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete] }
- { apiGroups: [""], resources: [secrets], verbs: [get, create, delete] }
{{- end }}
{{- include "nodeyard.inherit" . }}
{{- $own := dict "root" . "name" "metal-provider" -}}
{{ include "nodeyard.provider" $own }}
---
{{ include "nodeyard.grant" (merge (dict "role" "hosts" "namespace" .Release.Namespace "rules" (include "provider.hostRules" .)) $own) }}
