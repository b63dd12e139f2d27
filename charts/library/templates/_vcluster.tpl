{{/* The value at a dotted path, as JSON under the key `value`. Unlike dig, it takes a section that is null. */}}
{{- define "nodeyard.valueAt" -}}
{{- $value := .values }}
{{- range splitList "." .path }}
{{- if and (kindIs "map" $value) (hasKey $value .) }}{{ $value = get $value . }}{{ else }}{{ $value = index (dict) "" }}{{ end }}
{{- end }}
{{- dict "value" $value | toJson }}
{{- end }}

{{/*
Refuses a nodeSelector or tolerations that may be those of vCluster's control plane. It takes `values`, `hasOwnKey` and
`needsSelector`, as findAmbiguousPlacement in vcluster-keys.ts does, and a test holds the two together.
*/}}
{{- define "nodeyard.checkPlacement" -}}
{{- $has := dict }}
{{- $keys := dict "current" (concat (include "nodeyard.vclusterKeys.current" . | fromJsonArray) (list "sync.fromHost" "sync.toHost")) "legacy" (include "nodeyard.vclusterKeys.legacy" . | fromJsonArray) }}
{{- range $generation, $paths := $keys }}
{{- range $paths }}
{{- if not (kindIs "invalid" (include "nodeyard.valueAt" (dict "values" $.values "path" .) | fromJson).value) }}{{ $_ := set $has $generation true }}{{ end }}
{{- end }}
{{- end }}
{{- if and (not $has.current) (or $has.legacy (not .hasOwnKey)) }}
{{- $message := "%s: is ambiguous: up to v0.19 it places vCluster's control plane, and here it would place the tenant's pods. If it is the control plane's, remove it from this file. If it is the tenant's, write it as text: %s." }}
{{- $selector := .values.nodeSelector }}
{{- if and $selector (kindIs "map" $selector) (not .needsSelector) (not (kindIs "map" $selector.matchLabels)) (not (kindIs "slice" $selector.matchExpressions)) }}
{{- fail (printf $message "nodeSelector" "pool=a") }}
{{- end }}
{{- $hasText := false }}
{{- range .values.tolerations }}{{ $hasText = or $hasText (kindIs "string" .) }}{{ end }}
{{- if and .values.tolerations (not $hasText) }}
{{- fail (printf $message "tolerations" "[pool=a:NoSchedule]") }}
{{- end }}
{{- end }}
{{- end }}
