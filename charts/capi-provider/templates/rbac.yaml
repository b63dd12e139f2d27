{{- define "capi.kubeconfigRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get] }
{{- end }}
{{- define "capi.machineRules" }}
{{- include "nodeyard.rbac.clusterApi" . }}
{{- range .Values.infrastructureResources }}
{{- $parts := splitn "." 2 . }}
- { apiGroups: [{{ toJson $parts._1 }}], resources: [{{ toJson $parts._0 }}], verbs: [get, create, delete] }
{{- end }}
{{- end }}
{{- include "nodeyard.inherit" . }}
{{- $own := dict "root" . "name" "capi-provider" -}}
{{ include "nodeyard.provider" $own }}
---
{{ include "nodeyard.grant" (merge (dict "role" "kubeconfigs" "namespace" .Release.Namespace "rules" (include "capi.kubeconfigRules" .)) $own) }}
{{- range .Values.machineNamespaces | uniq }}
---
{{ include "nodeyard.grant" (merge (dict "role" "machines" "namespace" . "rules" (include "capi.machineRules" $)) $own) }}
{{- end }}
