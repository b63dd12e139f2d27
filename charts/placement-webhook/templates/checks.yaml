{{- if or .Values.namespaces (hasKey .Values "namespaceSelector") }}
{{- include "nodeyard.checkPlacement" (dict "values" .Values "hasOwnKey" true) }}
{{- end }}
