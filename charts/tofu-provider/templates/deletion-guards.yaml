{{- $own := dict "root" . "name" "tofu-provider" }}
{{- include "nodeyard.providerGuards" $own }}
{{- /* A stack's record is made before its state, and removed after it. */}}
{{- $guard := dict "role" "stacks" "crds" (list "machineclaims" "nodeenvironments") "paramKind" (dict "apiVersion" "v1" "kind" "Secret") }}
{{- $_ := set $guard "paramRef" (dict "namespace" .Release.Namespace "selector" (dict "matchExpressions" (list (dict "key" "nodeyard.dev/tofu-stage" "operator" "Exists")))) }}
{{- $_ := set $guard "cause" "'tofu-provider still has stacks, such as ' + params.metadata.namespace + '/' + params.metadata.name + ', and could not destroy them without their state and their resources'" }}
{{- $_ := set $guard "fix" "Remove the pools that use it from their tenants, delete the NodeEnvironments, and wait until those and the MachineClaims are gone." }}
{{- include "nodeyard.machineGuard" (merge $guard $own) }}
