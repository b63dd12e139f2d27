{{- include "nodeyard.inherit" . }}
{{ include "nodeyard.workload" (dict "root" . "name" "metal-provider" "uninstallWeight" 1) }}
