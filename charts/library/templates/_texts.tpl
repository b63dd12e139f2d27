{{/*
Helm has parsed the values before a template sees them, and how a number was spelt is lost. So where a service wants
text, a number from a file is refused. --set makes a number only of plain digits, and so loses nothing.
*/}}
{{- define "nodeyard.checkTexts" -}}
{{- $found := dict }}
{{- include "nodeyard.findTexts" (dict "root" . "found" $found) }}
{{- with $found.numbers }}
{{- $more := ternary (printf " and %d more" (sub .count (len .first))) "" (gt .count (len .first)) }}
{{- fail (printf "%s%s: is a number, and Helm does not keep how it is spelt: 1.10 becomes 1.1, 2.0 becomes 2, and 010 becomes 8. Put it in quotes." (join ", " .first) $more) }}
{{- end }}
{{- end }}

{{/* For NOTES.txt. An unquoted true is too common to refuse, and Helm cannot tell it from yes or on. */}}
{{- define "nodeyard.booleanNotes" -}}
{{- $found := dict }}
{{- include "nodeyard.findTexts" (dict "root" . "found" $found) }}
{{- with $found.booleans }}
{{- range .first }}
{{ . }} If you wrote another word, such as yes or off, put it in quotes.
{{- end }}
{{- if gt .count (len .first) }}
The same holds for {{ sub .count (len .first) }} more.
{{- end }}
{{- end }}
{{- end }}

{{- define "nodeyard.findTexts" -}}
{{- range $steps := include (printf "nodeyard.textPaths.%s" .root.Chart.Name) . | fromJsonArray }}
{{- $_ := include "nodeyard.visitTexts" (dict "value" $.root.Values "steps" $steps "path" "" "found" $.found) }}
{{- end }}
{{- end }}

{{/* It counts all and lists only the first, because append copies the list. */}}
{{- define "nodeyard.addFinding" -}}
{{- $kind := get .found .kind | default (dict "first" list "count" 0) }}
{{- if lt $kind.count 20 }}{{ $_ := set $kind "first" (append $kind.first .text) }}{{ end }}
{{- $_ := set .found .kind (set $kind "count" (add1 $kind.count)) }}
{{- end }}

{{/* Follows `steps` down from `value`, which is at `path`, and adds to `found`. */}}
{{- define "nodeyard.visitTexts" -}}
{{- $path := trimPrefix "." .path }}
{{- if not .steps }}
  {{- if has (typeOf .value) (list "float64" "json.Number") }}
    {{- include "nodeyard.addFinding" (dict "found" .found "kind" "numbers" "text" $path) }}
  {{- else if kindIs "bool" .value }}
    {{- include "nodeyard.addFinding" (dict "found" .found "kind" "booleans" "text" (printf "%s is read as the text \"%t\"." $path .value)) }}
  {{- end }}
{{- else if kindIs "slice" .value }}
  {{- range $index, $item := ternary .value list (eq (first .steps) "[]") }}
    {{- include "nodeyard.visitTexts" (dict "value" $item "steps" (rest $.steps) "path" (printf "%s[%d]" $path $index) "found" $.found) }}
  {{- end }}
{{- else if kindIs "map" .value }}
  {{- range $key, $member := ternary .value (pick .value (first .steps)) (eq (first .steps) "*") }}
    {{- include "nodeyard.visitTexts" (dict "value" $member "steps" (rest $.steps) "path" (printf "%s.%s" $path $key) "found" $.found) }}
  {{- end }}
{{- end }}
{{- end }}
