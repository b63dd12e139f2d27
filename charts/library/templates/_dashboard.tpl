{{- define "nodeyard.panels" }}
- { title: Leaders, by: "namespace, service", expr: "sum by (BY) (nodeyard_leader{IN})" }
- { title: Memory, unit: bytes, by: "namespace, service", expr: 'max by (BY) (process_resident_memory_bytes{IN} and on (namespace, pod) nodeyard_leader)' }
- { title: Reconciles, unit: ops, by: "controller, result", expr: "sum by (BY) (rate(nodeyard_reconciles_total{IN}[5m]))" }
- { title: Waiting keys, by: "namespace, controller", expr: "sum by (BY) (nodeyard_queue_depth{IN})" }
- { title: Machines in an hour, by: "namespace, pool, outcome", expr: "sum by (BY) (increase(nodeyard_machines_total{IN}[1h]))" }
- { title: Machines by stage, by: "namespace, pool, stage", expr: "sum by (BY) (nodeyard_pool_machines{IN}) > 0" }
- { title: Longest time in a stage, unit: s, by: "namespace, pool, stage", expr: 'max by (BY) (nodeyard_pool_stage_age_seconds{IN, stage!="Ready"}) > 0' }
- { title: "From a pending pod to a Ready node, mean by stage", unit: s, by: stage, expr: "sum by (BY) (rate(nodeyard_node_startup_seconds_sum{IN}[1h])) / sum by (BY) (rate(nodeyard_node_startup_seconds_count{IN}[1h]))" }
- { title: "From a pending pod to a Ready node, p90", unit: s, by: "namespace, pool", expr: 'histogram_quantile(0.9, sum by (le, BY) (rate(nodeyard_node_startup_seconds_bucket{IN, stage="Total"}[1h])))' }
- { title: Blocked shims, by: "namespace, reason", expr: "max by (BY) (nodeyard_shim_blocked{IN}) > 0" }
- { title: Pools whose provider is down, by: "namespace, pool", expr: "max by (BY) (nodeyard_pool_provider_down{IN})" }
- { title: Node types in back-off, by: "namespace, pool", expr: "sum by (BY) (nodeyard_pool_backoff_types{IN})" }
- { title: Failing joins, by: "namespace, pool", expr: "sum by (BY) (nodeyard_pool_failing_joins{IN})" }
- { title: Blocked drains, by: "namespace, pool, reason", expr: "sum by (BY) (nodeyard_pool_blocked_drains{IN}) > 0" }
- { title: Longest wait of a host's drain, unit: s, by: "namespace, pool", expr: "max by (BY) (nodeyard_pool_evacuation_age_seconds{IN})" }
- { title: Karpenter's exits in an hour, by: "namespace, service", expr: "sum by (BY) (increase(nodeyard_karpenter_exits_total{IN}[1h]))" }
- { title: Karpenter's memory, unit: bytes, by: "namespace, service", expr: "max by (BY) (nodeyard_karpenter_process_resident_memory_bytes{IN})" }
- { title: "Answers to Karpenter, p99", unit: s, by: method, expr: "histogram_quantile(0.99, sum by (le, BY) (rate(nodeyard_karpenter_call_seconds_bucket{IN}[5m])))" }
- { title: "Admission, p99", unit: s, by: hook, expr: "histogram_quantile(0.99, sum by (le, BY) (rate(nodeyard_admission_seconds_bucket{IN}[5m])))" }
- { title: Kubelet requests, unit: reqps, by: "namespace, code", expr: "sum by (BY) (rate(nodeyard_kubelet_proxy_requests_total{IN}[5m]))" }
{{- end }}

{{/* One dashboard shows every release, so one release should bring it. Grafana's sidecar finds it by its label. */}}
{{- define "nodeyard.dashboard" -}}
{{- $source := dict "type" "prometheus" "uid" "${source}" }}
{{- $panels := list }}
{{- range $index, $panel := include "nodeyard.panels" . | fromYamlArray }}
{{- $expr := $panel.expr | replace "BY" $panel.by | replace "{IN" `{namespace=~"$namespace"` }}
{{- $target := dict "refId" "A" "expr" $expr "legendFormat" (printf "{{%s}}" (replace ", " "}} {{" $panel.by)) }}
{{- $place := dict "w" 12 "h" 8 "x" (mul 12 (mod $index 2)) "y" (mul 8 (div $index 2)) }}
{{- $fields := dict "defaults" (dict "unit" ($panel.unit | default "short") "min" 0) }}
{{- $panels = append $panels (dict "id" (add1 $index) "type" "timeseries" "title" $panel.title "datasource" $source "gridPos" $place "fieldConfig" $fields "targets" (list $target)) }}
{{- end }}
{{- $variables := list
  (dict "name" "source" "type" "datasource" "query" "prometheus")
  (dict "name" "namespace" "type" "query" "datasource" $source "query" "label_values(nodeyard_leader, namespace)" "refresh" 2 "multi" true "includeAll" true)
}}
{{- $dashboard := dict "uid" "nodeyard" "title" "nodeyard" "schemaVersion" 39 "time" (dict "from" "now-6h" "to" "now") "templating" (dict "list" $variables) "panels" $panels -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodeyard.metadata" (dict "root" .root "name" (printf "%s-dashboard" .name)) | nindent 2 }}
    grafana_dashboard: "1"
data:
  nodeyard.json: {{ toJson $dashboard | quote }}
{{- end }}
