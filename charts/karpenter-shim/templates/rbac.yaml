{{- include "nodeyard.inherit" . }}
{{- $name := include "shim.name" . }}
{{- $own := dict "root" . "name" $name }}
{{- $claims := include "nodeyard.claimNamespace" . }}
{{- $providers := list }}
{{- range concat .Values.providerNamespaces (ternary (list .Release.Namespace) list (not (not .Values.tenant.isHost))) | uniq }}
{{- $providers = append $providers (dict "kind" "Group" "name" (printf "system:serviceaccounts:%s" .)) }}
{{- end }}
{{- $configMaps := list }}
{{- range list "ledger" "allocatable" "pools" "identity" "backoff" }}
{{- $configMaps = append $configMaps (printf "%s-%s" $name .) }}
{{- end -}}
{{ include "nodeyard.account" (merge (dict "configMaps" $configMaps "rules" (include "shim.ownRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "catalogue" "rules" (include "shim.nodeProviderRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "namespace" $claims "rules" (include "shim.claimRules" .)) $own) }}
{{- if $providers }}
---
{{ include "nodeyard.grant" (merge (dict "role" "providers" "namespace" $claims "subjects" $providers "rules" (include "shim.providerRules" .)) $own) }}
{{- end }}
{{- if .Values.tenant.isHost }}
---
{{ include "nodeyard.grant" (merge (dict "role" "tenant" "rules" (include "nodeyard.rbac.karpenter" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "tokens" "namespace" "kube-system" "rules" (include "nodeyard.rbac.joinTokens" .)) $own) }}
{{- end }}
