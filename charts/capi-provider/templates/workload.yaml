{{- include "nodeyard.inherit" . }}
{{ include "nodeyard.workload" (dict "root" . "name" "capi-provider" "uninstallWeight" 1) }}
