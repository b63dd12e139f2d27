{{- include "nodeyard.inherit" . }}
{{ include "nodeyard.cloud" . }}
