{{- include "cluster.checkValues" . }}
{{- if .Values.metrics.serviceMonitor }}
{{- range $name, $pods := dict .Release.Name "tenant-control-plane" (printf "%s-etcd" .Release.Name) "tenant-etcd" }}
{{- $selector := include "cluster.selector" (list $ $pods) | fromJson }}
---
{{ include "nodeyard.serviceMonitor" (dict "root" $ "name" $name "selector" $selector "containers" (list (dict "healthPort" 8081))) }}
{{- end }}
{{- end }}
