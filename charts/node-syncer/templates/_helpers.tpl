{{- define "syncer.name" -}}
node-syncer-{{ include "nodeyard.tenant" . }}
{{- end }}

{{/* The nodes' Services, which the syncer makes, select by these too. */}}
{{- define "syncer.selector" -}}
app.kubernetes.io/name: node-syncer
nodeyard.dev/tenant: {{ include "nodeyard.tenant" . | quote }}
{{- end }}

{{/* A selector or tolerations as JSON, with every label value as text. The webhook takes no number for one. */}}
{{- define "syncer.quoted" -}}
{{- $items := list }}
{{- if kindIs "map" . }}
{{- range $key, $member := . }}
{{- if not (kindIs "invalid" $member) }}
{{- $items = append $items (printf "%s:%s" (toJson $key) (ternary (toJson $member) (include "syncer.quoted" $member) (eq $key "tolerationSeconds"))) }}
{{- end }}
{{- end }}
{{- printf "{%s}" (join "," $items) }}
{{- else if kindIs "slice" . }}
{{- range . }}{{ $items = append $items (include "syncer.quoted" .) }}{{ end }}
{{- printf "[%s]" (join "," $items) }}
{{- else }}
{{- toString . | toJson }}
{{- end }}
{{- end }}
