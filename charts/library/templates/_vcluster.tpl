{{/* The value at a dotted path, as JSON under the key `value`. Unlike dig, it takes a section that is null. */}}
{{- define "nodeyard.valueAt" -}}
{{- $value := .values }}
{{- range splitList "." .path }}
{{- if and (kindIs "map" $value) (hasKey $value .) }}{{ $value = get $value . }}{{ else }}{{ $value = index (dict) "" }}{{ end }}
{{- end }}
{{- dict "value" $value | toJson }}
{{- end }}

{{/* It takes the values, and answers as findVClusterVersion in vcluster-keys.ts does. */}}
{{- define "nodeyard.vclusterVersion" -}}
{{- $has := dict }}
{{- $keys := dict "unclear" (list "sync" "syncer") }}
{{- range $version := list "current" "legacy" }}
{{- $_ := set $keys $version (include (printf "nodeyard.vclusterKeys.%s" $version) $ | fromJsonArray) }}
{{- end }}
{{- range $version, $names := $keys }}
{{- range $names }}{{ if not (kindIs "invalid" (index $ .)) }}{{ $_ := set $has $version true }}{{ end }}{{ end }}
{{- end }}
{{- $sync := ternary .sync dict (kindIs "map" .sync) }}
{{- if or $has.current (not (kindIs "invalid" $sync.fromHost)) (not (kindIs "invalid" $sync.toHost)) }}current
{{- else if or $has.legacy (omit $sync "nodes" "fake-nodes") }}legacy
{{- else if $has.unclear }}unclear
{{- else }}none
{{- end }}
{{- end }}

{{/*
Refuses a nodeSelector or tolerations that may be those of vCluster's control plane. It takes `values`, `hasOwnKey` and
`needsSelector`, as findAmbiguousPlacement in vcluster-keys.ts does, and a test holds the two together.
*/}}
{{- define "nodeyard.checkPlacement" -}}
{{- $version := include "nodeyard.vclusterVersion" .values }}
{{- if and (ne $version "current") (or (ne $version "none") (not .hasOwnKey)) }}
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
