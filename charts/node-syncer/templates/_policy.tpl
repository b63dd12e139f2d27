{{/*
What the values ask for, in nodeyard's keys or vCluster's. The services work out the same in service/src/shared-nodes,
and a test holds the two together.
*/}}

{{/* The mode, the selector if it is enforced, and the tolerations, as JSON. */}}
{{- define "syncer.policy" -}}
{{- $values := .Values }}
{{- $sync := $values.sync | default dict }}
{{- $old := $sync.nodes | default dict }}
{{- $now := ($sync.fromHost).nodes | default dict }}
{{- $flags := include "syncer.flags" (($values.syncer).extraArgs | default list) | fromJson }}

{{- /* vCluster's chart turns the older keys into flags, and puts extraArgs after them. */}}
{{- $theirs := include "syncer.firstSelector" (list ($now.selector).labels (dig "node-selector" $old.nodeSelector $flags)) | fromJson }}
{{- $selector := (include "syncer.firstSelector" (list $theirs.value $values.nodeSelector) | fromJson).value }}
{{- $isEnforced := dig "enforce-node-selector" true $flags }}
{{- $isReal := and (not (has "-nodes" $flags.sync)) (or $old.enabled (has "nodes" $flags.sync) (not (dig "fake-nodes" true $flags))) }}
{{- if kindIs "bool" $now.enabled }}{{ $isReal = $now.enabled }}{{ end }}
{{- $hasScheduler := or ((($values.controlPlane).advanced).virtualScheduler).enabled (((($values.controlPlane).distro).k8s).scheduler).enabled ((($sync.toHost).pods).hybridScheduling).enabled }}

{{- $asked := "selector" }}
{{- if not $isReal }}{{ $asked = "fake" }}
{{- else if or ($now.selector).all (dig "sync-all-nodes" $old.syncAllNodes $flags) (and $hasScheduler (not $selector)) }}{{ $asked = "all" }}
{{- else if not $selector }}{{ $asked = "used" }}
{{- else if not $isEnforced }}{{ $asked = "selector-and-used" }}
{{- end }}
{{- $mode := $values.mode | default $asked }}

{{- $needsSelector := and (hasPrefix "selector" ($values.mode | default "")) (not $theirs.value) }}
{{- include "nodeyard.checkPlacement" (dict "values" $values "hasOwnKey" $values.mode "needsSelector" $needsSelector) }}
{{- include "syncer.checkPodNamespaces" (dict "root" . "flags" $flags) }}
{{- if not (has $asked (list "fake" $mode)) }}
{{- fail (printf "mode: is %s, but the values under sync mean %s. Keep one of them." $mode $asked) }}
{{- end }}
{{- if and (hasPrefix "selector" $mode) (not $selector) }}
{{- fail (printf "mode: is %s, which needs a nodeSelector. Add one, or write mode: all." $mode) }}
{{- end }}

{{- $tolerations := concat ($values.tolerations | default list) ((($sync.toHost).pods).enforceTolerations | default list) (get $flags "enforce-toleration" | compact) }}
{{- $isConfined := or (eq $mode "selector") (and $isEnforced (or $theirs.value (ne $mode "selector-and-used"))) }}
{{- dict "mode" $mode "nodeSelector" (and $isConfined $selector) "tolerations" (include "syncer.quoted" $tolerations | fromJsonArray) | toJson }}
{{- end }}

{{/* The first of a list that selects by anything, as JSON under the key `value`. */}}
{{- define "syncer.firstSelector" -}}
{{- $first := "" }}
{{- range reverse . }}
{{- if kindIs "string" . }}{{ if trim . }}{{ $first = . }}{{ end }}
{{- else if . }}{{ if or .matchLabels .matchExpressions (omit . "matchLabels" "matchExpressions") }}{{ $first = . }}{{ end }}
{{- end }}
{{- end }}
{{- include "syncer.quoted" (dict "value" $first) }}
{{- end }}

{{/* The flags in a list of arguments that concern nodes, as JSON. The last one wins, and lists add up. */}}
{{- define "syncer.flags" -}}
{{- $args := . }}
{{- $flags := dict "sync" list "enforce-toleration" list }}
{{- range $index, $arg := $args }}
{{- $parts := regexSplit "[= ]" $arg 2 }}
{{- $name := ternary (trimPrefix "--" (first $parts)) "" (hasPrefix "--" $arg) }}
{{- if has $name (list "enforce-node-selector" "fake-nodes" "multi-namespace-mode" "sync-all-nodes" "sync-node-changes") }}
  {{- $value := concat (rest $parts) (list "true") | first }}
  {{- if not (regexMatch "(?i)^(1|t|true|0|f|false)$" $value) }}
  {{- fail (printf "syncer.extraArgs: --%s cannot be %q. Write true or false." $name $value) }}
  {{- end }}
  {{- $_ := set $flags $name (regexMatch "(?i)^[1t]" $value) }}
{{- else if has $name (list "enforce-toleration" "node-selector" "sync" "target-namespace") }}
  {{- $given := concat (rest $parts) (slice $args $index | rest) }}
  {{- if not $given }}{{ fail (printf "syncer.extraArgs: --%s has no value. Write --%s=VALUE." $name $name) }}{{ end }}
  {{- $value := first $given }}
  {{- if kindIs "slice" (get $flags $name) }}{{ $value = concat (get $flags $name) (regexSplit "\\s*,\\s*" (trim $value) -1) }}{{ end }}
  {{- $_ := set $flags $name $value }}
{{- end }}
{{- end }}
{{- if get $flags "sync-node-changes" }}
{{- fail "syncer.extraArgs: --sync-node-changes would write a tenant's changes to the host's nodes, which nodeyard never does. Remove it." }}
{{- end }}
{{- toJson $flags }}
{{- end }}

{{/* The services and the policy know a tenant's pods in one host namespace. It takes `root` and `flags`. */}}
{{- define "syncer.checkPodNamespaces" -}}
{{- $values := .root.Values }}
{{- $switches := dict "syncer.extraArgs" (get .flags "multi-namespace-mode") }}
{{- range list "multiNamespaceMode.enabled" "experimental.multiNamespaceMode.enabled" "sync.toHost.namespaces.enabled" }}
{{- $_ := set $switches . (include "nodeyard.valueAt" (dict "values" $values "path" .) | fromJson).value }}
{{- end }}
{{- range $path, $isOn := $switches }}
{{- if $isOn }}
{{- fail (printf "%s: turns on multi-namespace mode, which is not supported: nodeyard finds and confines a tenant's pods in one host namespace. Turn it off in the vCluster, or keep vCluster's own node syncing." $path) }}
{{- end }}
{{- end }}
{{- $namespace := include "nodeyard.tenantNamespace" .root }}
{{- range $path, $target := dict "syncer.extraArgs" (get .flags "target-namespace") "experimental.syncSettings.targetNamespace" (($values.experimental).syncSettings).targetNamespace }}
{{- if and $target (ne $target $namespace) }}
{{- fail (printf "%s: puts the tenant's pods in %s, not in %s. Set tenant.namespace to %s." $path $target $namespace $target) }}
{{- end }}
{{- end }}
{{- end }}
