{{- include "nodeyard.inherit" . }}
{{ include "nodeyard.workload" (dict "root" . "name" "vm-provider" "uninstallWeight" 1) }}
