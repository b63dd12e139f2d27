{{- define "nodeyard.metricsName" -}}
{{ include "nodeyard.shortName" (printf "%s-metrics" .name) }}
{{- end }}

{{/* With the labels by which a Prometheus picks its objects. */}}
{{- define "nodeyard.monitoredMetadata" -}}
{{ include "nodeyard.metadata" . }}
  {{- range $key, $value := .root.Values.metrics.labels }}
  {{ quote $key }}: {{ toString $value | quote }}
  {{- end }}
{{- end }}

{{- define "nodeyard.serviceMonitor" -}}
{{- if .root.Values.metrics.serviceMonitor -}}
apiVersion: v1
kind: Service
metadata: {{- include "nodeyard.metadata" (merge (dict "name" (include "nodeyard.metricsName" .)) .) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "nodeyard.selectorLabels" . | nindent 4 }}
  ports:
    {{- range .containers }}
    - { name: health-{{ .healthPort }}, port: {{ .healthPort }} }
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "nodeyard.monitoredMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "nodeyard.selectorLabels" . | nindent 6 }}
  endpoints:
    {{- range .containers }}
    - port: health-{{ .healthPort }}
      # Karpenter labels a pod's series with its namespace in the tenant, which must not pass for one of the host.
      honorLabels: false
      {{- with $.metricRelabelings }}
      metricRelabelings: {{- include . $ | trim | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}

{{- define "nodeyard.alerts" -}}
{{- if .root.Values.metrics.alerts }}
{{- if not .root.Values.metrics.serviceMonitor }}
{{- fail "metrics.alerts: needs metrics.serviceMonitor, whose labels the rules select by. Switch that on too." }}
{{- end }}
{{- $of := printf "namespace=%q, service=%q" .root.Release.Namespace (include "nodeyard.metricsName" .) -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "nodeyard.monitoredMetadata" . | nindent 2 }}
spec:
  groups:
    - name: {{ .name }}
      rules:
        - alert: NodeyardDown
          expr: absent(up{ {{- $of }}} == 1)
          for: 5m
          labels: { severity: critical, namespace: {{ quote .root.Release.Namespace }}, service: {{ .name }} }
          annotations: { summary: "Prometheus reaches no replica of {{ .name }}. See its pods' events and logs." }
        - alert: NodeyardHasNoLeader
          expr: sum by (namespace, service) (nodeyard_leader{ {{- $of }}}) == 0
          for: 5m
          labels: { severity: critical }
          annotations: { summary: "No replica of {{ .name }} holds its Lease. Check that it reaches the API server." }
        - alert: NodeyardKeepsFailing
          expr: sum by (namespace, service, controller) (rate(nodeyard_reconciles_total{ {{- $of }}, result="error"}[5m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations: { summary: "A controller of {{ .name }} keeps failing. Its log has the cause." }
        {{- with .alerts }}
        {{- include . $of | trim | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
