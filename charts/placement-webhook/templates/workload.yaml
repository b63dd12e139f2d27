{{- include "nodeyard.inherit" . }}
{{- $container := dict "image" .Chart.Name "healthPort" 8081 "port" .Values.port "portName" "https" }}
{{- /* It unregisters before an uninstall, but only once no other service has objected. */}}
{{- $workload := dict "root" . "name" .Values.name "containers" (list $container) "uninstallWeight" 2 "alerts" "placement.alerts" }}
{{- if .Values.certificate.certManager }}
{{- $_ := set $workload "tlsSecret" (printf "%s-cert-manager" .Values.name) }}
{{- end }}
{{ include "nodeyard.workload" $workload }}
