{{- define "nodeyard.claimRules" }}
- { apiGroups: [nodeyard.dev], resources: [nodeproviders], verbs: [list, watch] }
- { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch, patch] }
- { apiGroups: [nodeyard.dev], resources: [nodeproviders/status, machineclaims/status], verbs: [update] }
- { apiGroups: [""], resources: [events], verbs: [get, create, patch] }
{{- end }}

{{/* The account that every provider has. A shim's chart adds access to its join Secrets. */}}
{{- define "nodeyard.provider" -}}
{{ include "nodeyard.account" (merge (dict "configMaps" (list (printf "%s-ledger" .name))) .) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "rules" (include "nodeyard.claimRules" .)) .) }}
{{- end }}
