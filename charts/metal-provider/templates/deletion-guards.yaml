{{- $own := dict "root" . "name" "metal-provider" }}
{{- include "nodeyard.providerGuards" $own }}
{{- $guard := dict "role" "hosts" "paramKind" (dict "apiVersion" "v1" "kind" "ConfigMap") }}
{{- $isAllocated := list (dict "key" "nodeyard.dev/host-state" "operator" "Exists") (dict "key" "nodeyard.dev/claim-uid" "operator" "Exists") }}
{{- $_ := set $guard "paramRef" (dict "namespace" .Release.Namespace "selector" (dict "matchExpressions" $isAllocated)) }}
{{- $_ := set $guard "cause" "'metal-provider still has allocated hosts, such as ' + params.metadata.name + ', which would never be reset'" }}
{{- include "nodeyard.machineGuard" (merge $guard $own) }}
