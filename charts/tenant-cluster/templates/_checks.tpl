{{/* Helm renders files in no promised order, so each starts with this. */}}
{{- define "cluster.checkValues" -}}
{{- range $key := list "pod" "networkPolicy" "metrics" "hooks" }}{{ $_ := set $.Values $key (get $.Values $key | default dict) }}{{ end }}
{{- end }}
