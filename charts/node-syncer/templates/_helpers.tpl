{{- define "syncer.name" -}}
node-syncer-{{ include "nodeyard.tenant" . }}
{{- end }}

{{/* The nodes' Services, which the syncer makes, select by these too. */}}
{{- define "syncer.selector" -}}
app.kubernetes.io/name: node-syncer
nodeyard.dev/tenant: {{ include "nodeyard.tenant" . | quote }}
{{- end }}

{{/*
The mode, selector and tolerations as JSON, from nodeyard's keys or vCluster's. The services work out the same in
vcluster-values.ts, and a test holds the two together.
*/}}
{{- define "syncer.policy" -}}
{{- $values := .Values | toJson | fromJson }}
{{- $old := dig "sync" "nodes" dict $values | default dict }}
{{- $now := dig "sync" "fromHost" "nodes" dict $values | default dict }}
{{- $args := dig "syncer" "extraArgs" list $values | default list | join "\n" }}
{{- $flagSelector := "" }}
{{- range regexFindAll "--node-selector[=\n].*" $args -1 }}{{ $flagSelector = substr 16 -1 . }}{{ end }}
{{- $selector := coalesce (dig "selector" "labels" "" $now) $old.nodeSelector $flagSelector $values.nodeSelector }}
{{- $tolerations := concat ($values.tolerations | default list) (dig "sync" "toHost" "pods" "enforceTolerations" list $values | default list) }}
{{- range regexFindAll "--enforce-toleration[=\n].*" $args -1 }}
{{- $tolerations = concat $tolerations (substr 21 -1 . | splitList ",") }}
{{- end }}
{{- $mode := "selector" }}
{{- if $values.mode }}{{ $mode = $values.mode }}
{{- else if not (ternary $now.enabled $old.enabled (hasKey $now "enabled")) }}{{ $mode = "fake" }}
{{- else if or (dig "selector" "all" false $now) $old.syncAllNodes (regexMatch "(?m)^--sync-all-nodes(=true)?$" $args) }}{{ $mode = "all" }}
{{- else if not $selector }}{{ $mode = "used" }}
{{- else if contains "--enforce-node-selector=false" $args }}{{ $mode = "selector-and-used" }}
{{- end }}
{{- dict "mode" $mode "nodeSelector" $selector "tolerations" $tolerations | toJson }}
{{- end }}
