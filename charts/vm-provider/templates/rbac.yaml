{{- define "provider.kubeconfigRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get] }
{{- end }}
{{- include "nodeyard.inherit" . }}
{{- $own := dict "root" . "name" "vm-provider" -}}
{{ include "nodeyard.provider" $own }}
---
{{ include "nodeyard.grant" (merge (dict "role" "kubeconfigs" "namespace" .Release.Namespace "rules" (include "provider.kubeconfigRules" .)) $own) }}
{{- range .Values.vmNamespaces }}
---
{{ include "nodeyard.grant" (merge (dict "role" "vms" "namespace" . "rules" (include "nodeyard.rbac.vms" .)) $own) }}
{{- end }}
{{- if .Values.vmNamespaces }}
---
{{ include "nodeyard.grant" (merge (dict "role" "preflight" "rules" (include "nodeyard.rbac.preflight" .)) $own) }}
{{- end }}
