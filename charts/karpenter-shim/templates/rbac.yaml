{{- $name := include "shim.name" . }}
{{- $own := dict "root" . "name" $name }}
{{- $claims := include "shim.claimNamespace" . }}
{{- $providers := list }}
{{- range .Values.providerNamespaces }}
{{- $providers = append $providers (dict "kind" "Group" "name" (printf "system:serviceaccounts:%s" .)) }}
{{- end -}}
{{ include "nodeyard.account" (merge (dict "configMaps" (list (printf "%s-ledger" $name) (printf "%s-allocatable" $name))) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "catalogue" "rules" (include "shim.catalogueRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "claims" "namespace" $claims "rules" (include "shim.claimRules" .)) $own) }}
{{- if $providers }}
---
{{ include "nodeyard.grant" (merge (dict "role" "providers" "namespace" $claims "subjects" $providers "rules" (include "shim.providerRules" .)) $own) }}
{{- end }}
