{{- include "nodeyard.inherit" . }}
{{- $claims := include "nodeyard.claimNamespace" . }}
{{- $guard := dict "root" . "name" (include "shim.name" .) "namespaces" (list $claims .Release.Namespace) "crds" (list "machineclaims") }}
{{- include "nodeyard.claimGuard" (set $guard "paramRef" (dict "namespace" $claims "selector" dict)) }}
