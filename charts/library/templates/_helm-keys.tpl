{{/*
The top-level keys that most charts have. It moves each into `pod` or refuses it, unless it is vCluster's, as helm-keys.ts
does. It takes `root`, `values`, and the `path` of those.
*/}}
{{- define "nodeyard.readHelmKeys" -}}
{{- $values := .values }}
{{- $version := include "nodeyard.vclusterVersion" $values }}
{{- range include "nodeyard.refusedKeys" . | fromJsonArray }}
{{- $key := first . }}
{{- $value := get $values $key }}
{{- $isVClusters := has $version (list "legacy" "unclear") }}
{{- if eq $key "rbac" }}
{{- $isVClusters = and (ne $version "none") (not (and (kindIs "map" $value) (hasKey $value "create"))) }}
{{- end }}
{{- if and $value (not $isVClusters) }}
{{- fail (printf "%s%s: has no effect in this chart. %s" $.path $key (last .)) }}
{{- end }}
{{- end }}

{{- $pod := $values.pod | default dict }}
{{- range include "nodeyard.podAliases" . | fromJsonArray }}
{{- $alias := first . }}
{{- $key := last . }}
{{- $path := printf "%spod.%s" $.path $key }}
{{- if and (get $values $alias) (ne $version "legacy") }}
{{- $path = print $.path $alias }}
{{- if eq $version "unclear" }}
{{- fail (printf "%s: is ambiguous: up to v0.19 it is for vCluster's control plane. If it is, remove it from this file. If it is for this chart's pods, write pod.%s." $path $key) }}
{{- else if get $pod $key }}
{{- fail (printf "%s: cannot be set together with pod.%s. Keep one." $path $key) }}
{{- end }}
{{- /* Before the move, so that a message has the key as it was written. */}}
{{- include "nodeyard.checkTexts" $.root }}
{{- $_ := set $values "pod" (set $pod $key (get $values $alias)) }}
{{- $_ := unset $values $alias }}
{{- end }}
{{- with get $pod $key }}{{ include "nodeyard.checkPodSetting" (dict "key" $key "value" . "path" $path) }}{{ end }}
{{- end }}
{{- end }}

{{- define "nodeyard.checkPodSetting" -}}
{{- if eq .key "labels" }}
  {{- range $key, $_ := .value }}
    {{- if regexMatch `^(app\.kubernetes\.io/(name|instance)|pod-template-hash|nodeyard\.dev/.*)$` $key }}
      {{- fail (printf "%s.%s: is the chart's own, and selects its pods. Use another key." $.path $key) }}
    {{- end }}
  {{- end }}
{{- else if and (eq .key "annotations") (hasKey .value "checksum/values") }}
  {{- fail (printf "%s.checksum/values: is the chart's own, and restarts its pods when the values change. Use another key." .path) }}
{{- else if eq .key "serviceAccount" }}
  {{- range $key, $_ := omit .value "create" "name" "annotations" "automount" }}
    {{- fail (printf "%s.%s: is not a known key. Remove it, or use one of create, name, annotations, automount." $.path $key) }}
  {{- end }}
  {{- if and (eq (toString .value.create) "false") .value.annotations }}
    {{- fail (printf "%s.annotations: has no effect with create: false. Set it on your own ServiceAccount." .path) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* For NOTES.txt. */}}
{{- define "nodeyard.helmKeyNotes" -}}
{{- include "nodeyard.inherit" . }}
{{- range include "nodeyard.podAliases" . | fromJsonArray }}
{{- if get $.Values (first .) }}
{{ first . }} is left to vCluster, because the values are a vcluster.yaml. For this chart's pods, write pod.{{ last . }}.
{{- end }}
{{- end }}
{{- end }}
