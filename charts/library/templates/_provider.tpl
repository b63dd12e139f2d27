{{- define "nodeyard.claimRules" }}
- { apiGroups: [nodeyard.dev], resources: [nodeproviders], verbs: [list, watch] }
- { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch, patch] }
- { apiGroups: [nodeyard.dev], resources: [nodeproviders/status, machineclaims/status], verbs: [update] }
- { apiGroups: [""], resources: [events], verbs: [get, create, patch] }
{{- end }}

{{/* Each tenant has a usage record of its own, and RBAC cannot match the start of a name. */}}
{{- define "nodeyard.usageRules" }}
- { apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, delete] }
{{- end }}

{{/* The account that every provider has. A shim's chart adds access to its join Secrets. */}}
{{- define "nodeyard.provider" -}}
{{ include "nodeyard.account" (merge (dict "configMaps" (list (printf "%s-ledger" .name))) .) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "rules" (include "nodeyard.claimRules" .)) .) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "usage" "namespace" .root.Release.Namespace "rules" (include "nodeyard.usageRules" .)) .) }}
{{- end }}
