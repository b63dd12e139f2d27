{{- include "nodeyard.inherit" . }}
{{ include "nodeyard.shim" . }}
