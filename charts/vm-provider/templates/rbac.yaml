{{- $own := dict "root" . "name" "vm-provider" -}}
{{ include "nodeyard.account" (merge (dict "configMaps" (list "vm-provider-ledger")) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "rules" (include "provider.claimRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "kubeconfigs" "namespace" .Release.Namespace "rules" (include "provider.kubeconfigRules" .)) $own) }}
{{- range .Values.vmNamespaces }}
---
{{ include "nodeyard.grant" (merge (dict "role" "vms" "namespace" . "rules" (include "provider.vmRules" .)) $own) }}
{{- end }}
{{- if .Values.vmNamespaces }}
---
{{ include "nodeyard.grant" (merge (dict "role" "preflight" "rules" (include "provider.preflightRules" .)) $own) }}
{{- end }}
