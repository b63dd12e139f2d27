{{/* Each of these takes a dict with the root context as `root`, and the name of the release's objects as `name`. */}}

{{- define "nodeyard.selectorLabels" -}}
{{ .selector | default (dict "app.kubernetes.io/name" .root.Chart.Name "app.kubernetes.io/instance" .root.Release.Name) | toYaml }}
{{- end }}

{{- define "nodeyard.labels" -}}
{{- $common := dict "app.kubernetes.io/instance" .root.Release.Name "app.kubernetes.io/part-of" "nodeyard" "app.kubernetes.io/version" .root.Chart.AppVersion -}}
{{ merge (include "nodeyard.selectorLabels" . | fromYaml) $common | toYaml }}
{{- end }}

{{/* Labels or annotations as JSON, with each value as text however it was written. */}}
{{- define "nodeyard.textMap" -}}
{{- $texts := dict }}
{{- range $key, $value := . }}{{ if not (kindIs "invalid" $value) }}{{ $_ := set $texts $key (toString $value) }}{{ end }}{{ end }}
{{- toJson $texts }}
{{- end }}

{{/* The labels come last, so that a caller can add to them. */}}
{{- define "nodeyard.metadata" -}}
name: {{ .name | quote }}
namespace: {{ .root.Release.Namespace | quote }}
{{- with .annotations }}
annotations: {{ toJson . }}
{{- end }}
labels: {{- include "nodeyard.labels" . | nindent 2 }}
{{- end }}

{{/* The service's own ServiceAccount. */}}
{{- define "nodeyard.accountName" -}}
{{- dig "serviceAccount" "name" "" .root.Values.pod | default .name }}
{{- end }}

{{/* The ServiceAccount, and its RBAC rules: access to its Lease, which has the name `name`, to the ConfigMaps in `configMaps`, and `rules`. */}}
{{- define "nodeyard.account" -}}
{{- $name := include "nodeyard.accountName" . }}
{{- $account := .root.Values.pod.serviceAccount | default dict }}
{{- if ne (toString $account.create) "false" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nodeyard.metadata" (merge (dict "name" $name "annotations" (include "nodeyard.textMap" $account.annotations | fromJson)) .) | nindent 2 }}
{{- if kindIs "bool" $account.automount }}
automountServiceAccountToken: {{ $account.automount }}
{{- end }}
{{- end }}
---
{{ include "nodeyard.grant" (merge (dict "role" "own" "namespace" .root.Release.Namespace "rules" (include "nodeyard.ownRules" .)) .) }}
{{- end }}

{{- define "nodeyard.ownRules" }}
# RBAC cannot limit create by name.
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
- { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .name }}], verbs: [get, update] }
{{- with .configMaps }}
- { apiGroups: [""], resources: [configmaps], verbs: [create] }
- { apiGroups: [""], resources: [configmaps], resourceNames: {{ toJson . }}, verbs: [get, list, watch, update, patch] }
{{- end }}
{{ .rules | default "" }}
{{- end }}

{{/*
Grants `rules`, as YAML text, in `namespace` or else everywhere, to `subjects`, to the ServiceAccount `account`, or else
to the service's own.
`role` tells the grants of one release apart.
*/}}
{{- define "nodeyard.grant" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- $name := printf "%s.%s.%s.nodeyard.dev" .role .name .root.Release.Namespace }}
{{- $metadata := pick . "namespace" "annotations" | merge (dict "name" $name "labels" (include "nodeyard.labels" . | fromYaml)) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }} }
subjects: {{ .subjects | default (list (dict "kind" "ServiceAccount" "name" (.account | default (include "nodeyard.accountName" .)) "namespace" .root.Release.Namespace)) | toJson }}
{{- end }}
