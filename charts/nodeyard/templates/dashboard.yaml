{{- if .Values.dashboard }}
{{ include "nodeyard.dashboard" (dict "root" . "name" "nodeyard") }}
{{- end }}
