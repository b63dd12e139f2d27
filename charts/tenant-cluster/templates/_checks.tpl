{{/* Helm renders files in no promised order, so each starts with this. */}}
{{- define "cluster.checkValues" -}}
{{- include "nodeyard.inherit" (dict "Values" .Values "Chart" (dict "Name" "karpenter-shim")) }}
{{- end }}
