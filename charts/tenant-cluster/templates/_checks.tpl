{{/*
The same checks as `nodeyard validate`, from the tables in packages/config/src/tenant-cluster. Helm renders files in no
promised order, so each starts with this. A check takes a dict of `root`, and of `problems`, to which it adds by key.
*/}}
{{- define "cluster.checkValues" -}}
{{- if not .Values.isChecked }}
{{- include "cluster.checkReleaseName" .Release.Name }}
{{- include "cluster.fillDefaults" .Values }}
{{- $check := dict "root" . "problems" dict }}
{{- range list "cluster.checkKeys" "cluster.checkRules" }}
  {{- include . $check }}
  {{- $lines := list }}
  {{- range $path, $message := $check.problems }}{{ $lines = append $lines (printf "%s: %s" $path $message) }}{{ end }}
  {{- with $lines }}{{ fail (join "\n" .) }}{{ end }}
{{- end }}
{{- include "nodeyard.inherit" . }}
{{- $_ := set .Values "isChecked" true }}
{{- end }}
{{- end }}

{{/* A StatefulSet puts its name and a hash of 11 characters into a label, and etcd's is NAME-etcd. */}}
{{- define "cluster.checkReleaseName" -}}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,46}$" .) }}
{{- fail (printf "The release's name, %s, cannot name its Services and pods. Start it with a letter, and use at most 47 letters, digits and dashes." .) }}
{{- end }}
{{- end }}

{{/* Helm drops the defaults of a key or section that is null. It takes the values. */}}
{{- define "cluster.fillDefaults" -}}
{{- range include "nodeyard.cluster.defaults" . | fromJsonArray }}
  {{- $steps := splitList "." (first .) }}
  {{- $parent := $ }}
  {{- range initial $steps }}
    {{- if not (get $parent .) }}{{ $_ := set $parent . dict }}{{ end }}
    {{- $parent = get $parent . }}
  {{- end }}
  {{- if has (get $parent (last $steps) | toJson) (list "null" `""`) }}{{ $_ := set $parent (last $steps) (last .) }}{{ end }}
{{- end }}
{{- end }}

{{/* It takes `values` and a `path`, which may have one [], and gives a JSON list of each `path` and `value` there. */}}
{{- define "cluster.findValues" -}}
{{- $parts := splitList "[]" .path }}
{{- $value := (include "nodeyard.valueAt" (dict "values" .values "path" (first $parts)) | fromJson).value }}
{{- $found := list }}
{{- if eq (len $parts) 1 }}
  {{- $found = list (dict "path" .path "value" $value) }}
{{- else }}
  {{- range $index, $entry := $value }}
    {{- with last $parts }}{{ $entry = get $entry (trimPrefix "." .) }}{{ end }}
    {{- $found = append $found (dict "path" (printf "%s[%d]%s" (first $parts) $index (last $parts)) "value" $entry) }}
  {{- end }}
{{- end }}
{{- toJson $found }}
{{- end }}

{{/* It takes `value` and `accepted`, and answers as isChanged in key-checks.ts does. */}}
{{- define "cluster.isChanged" -}}
{{- if kindIs "map" .value }}
  {{- $members := ternary .accepted dict (kindIs "map" .accepted) }}
  {{- if or (ne (toJson .value.enabled) "false") (eq (toJson $members.enabled) "true") }}
    {{- range $key, $member := .value }}{{ include "cluster.isChanged" (dict "value" $member "accepted" (get $members $key)) }}{{ end }}
  {{- end }}
{{- else if not (has (toJson .value) (list "null" `""` "[]" (toJson .accepted))) }}
  {{- if or .value .accepted }}true{{ end }}
{{- end }}
{{- end }}

{{- define "cluster.checkKeys" -}}
{{- $values := .root.Values }}
{{- $switchedOff := list }}
{{- range include "nodeyard.cluster.optionalSections" . | fromJsonArray }}
  {{- if not (include "nodeyard.valueAt" (dict "values" $values "path" .) | fromJson).value.enabled }}
    {{- $switchedOff = append $switchedOff (printf "%s." .) }}
  {{- end }}
{{- end }}
{{- range $row := include "nodeyard.cluster.unsupportedKeys" . | fromJsonArray }}
  {{- $isOff := false }}
  {{- range $switchedOff }}{{ $isOff = or $isOff (hasPrefix . $row.path) }}{{ end }}
  {{- range include "cluster.findValues" (dict "values" $values "path" $row.path) | fromJsonArray }}
    {{- if and (not $isOff) (include "cluster.isChanged" (dict "value" .value "accepted" $row.accepted)) }}
      {{- $verdict := ternary "cannot be false" "is not supported" (eq (toJson .value) "false") }}
      {{- $_ := set $.problems .path (printf "%s. %s" $verdict $row.advice) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $row := include "nodeyard.cluster.formats" . | fromJsonArray }}
  {{- range include "cluster.findValues" (dict "values" $values "path" $row.path) | fromJsonArray }}
    {{- $isUnset := and (has (toJson .value) (list "null" `""`)) (not (hasSuffix "[]" $row.path)) }}
    {{- if and (not $isUnset) (ne (mustRegexMatch $row.pattern (toString .value)) $row.mustMatch) (not (hasKey $.problems .path)) }}
      {{- $_ := set $.problems .path $row.message }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
