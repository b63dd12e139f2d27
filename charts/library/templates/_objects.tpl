{{/* Each of these takes a dict with the root context as `root`, and the name of the release's objects as `name`. */}}

{{- define "nodeyard.selectorLabels" -}}
app.kubernetes.io/name: {{ .root.Chart.Name }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- end }}

{{- define "nodeyard.labels" -}}
{{ include "nodeyard.selectorLabels" . }}
app.kubernetes.io/part-of: nodeyard
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
{{- end }}

{{- define "nodeyard.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "nodeyard.labels" . | nindent 2 }}
{{- end }}

{{/* The ServiceAccount, and its right to its Lease, which has the same name, and to the ConfigMaps in `configMaps`. */}}
{{- define "nodeyard.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nodeyard.metadata" . | nindent 2 }}
---
{{- $rules := list
  (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "create"))
  (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "resourceNames" (list .name) "verbs" (list "get" "update"))
  (dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" (list "create"))
  (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" .configMaps "verbs" (list "get" "list" "watch" "update" "patch"))
}}
{{ include "nodeyard.grant" (merge (dict "role" "own" "namespace" .root.Release.Namespace "rules" (toYaml $rules)) .) }}
{{- end }}

{{/*
Grants `rules`, as YAML text, in `namespace` or else everywhere, to `subjects` or else to the ServiceAccount.
`role` tells the grants of one release apart.
*/}}
{{- define "nodeyard.grant" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- $name := printf "%s.%s.%s.nodeyard.dev" .role .name .root.Release.Namespace }}
{{- $metadata := pick . "namespace" | merge (dict "name" $name "labels" (include "nodeyard.labels" . | fromYaml)) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }} }
subjects: {{ .subjects | default (list (dict "kind" "ServiceAccount" "name" .name "namespace" .root.Release.Namespace)) | toJson }}
{{- end }}
