{{/*
Lays the umbrella's global values over the chart's own, and checks them. Helm renders files in no promised order, so
each file that reads one of these keys starts with it.
*/}}
{{- define "nodeyard.inherit" -}}
{{- $shared := dig "nodeyard" dict (.Values.global | default dict) | deepCopy }}
{{- include "nodeyard.readHelmKeys" (dict "root" . "values" .Values "path" "") }}
{{- include "nodeyard.readHelmKeys" (dict "root" . "values" $shared "path" "global.nodeyard.") }}
{{- range $key := list "image" "tenant" "pod" "metrics" "networkPolicy" "hooks" }}
{{- if or (ne $key "tenant") (hasKey $.Values "tenant") }}
{{- $own := get $.Values $key | default dict }}
{{- $_ := set $.Values $key (mergeOverwrite $own (get $shared $key | default dict)) }}
{{- end }}
{{- end }}
{{- include "nodeyard.checkTexts" . }}
{{- range $key := list "nodeSelector" "tolerations" }}
{{- if and (get $.Values $key) (not (has $.Chart.Name (list "node-syncer" "placement-webhook"))) }}
{{- fail (printf "%s: has no effect in this chart. To place its pods, write pod.%s." $key $key) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "nodeyard.tenantNamespace" -}}
{{ .Values.tenant.namespace | default .Release.Namespace }}
{{- end }}

{{- define "nodeyard.tenant" -}}
{{ .Values.tenant.name | default (include "nodeyard.tenantNamespace" .) }}
{{- end }}

{{- define "nodeyard.claimNamespace" -}}
{{ .Values.claimNamespace | default (dig "nodeyard" "claimNamespace" "" (.Values.global | default dict)) | default (printf "%s-machines" (include "nodeyard.tenant" .)) }}
{{- end }}

{{/* The names of Services and Jobs have at most 63 characters. */}}
{{- define "nodeyard.shortName" -}}
{{ if gt (len .) 63 }}{{ trunc 54 . | trimSuffix "-" }}-{{ sha256sum . | trunc 8 }}{{ else }}{{ . }}{{ end }}
{{- end }}
