{{- define "shim.tenant" -}}
{{ .Values.tenant.name | default .Values.tenant.namespace | default .Release.Namespace }}
{{- end }}

{{- define "shim.name" -}}
karpenter-shim-{{ include "shim.tenant" . }}
{{- end }}

{{- define "shim.claimNamespace" -}}
{{ .Values.claimNamespace | default (printf "%s-machines" (include "shim.tenant" .)) }}
{{- end }}

{{- define "shim.catalogueRules" }}
- { apiGroups: [nodeyard.dev], resources: [nodeproviders], verbs: [list, watch] }
{{- end }}

{{- define "shim.claimRules" }}
- { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch, create, delete] }
- { apiGroups: [""], resources: [secrets], verbs: [get, create, update, patch, delete] }
{{- end }}

{{- define "shim.providerRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get] }
{{- end }}
