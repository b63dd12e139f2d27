{{- define "tofu.environmentRules" }}
- { apiGroups: [nodeyard.dev], resources: [nodeenvironments], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [nodeyard.dev], resources: [nodeenvironments/status], verbs: [update] }
{{- end }}

{{- define "tofu.stackRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [delete] }
- { apiGroups: [batch], resources: [jobs], verbs: [list, watch, create] }
{{- end }}

{{/* A runner saves its result, and OpenTofu its state and lock. */}}
{{- define "tofu.runRules" }}
- { apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, patch] }
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete] }
{{- end }}
