{{- include "nodeyard.inherit" . }}
{{- $config := deepCopy .Values }}
{{- $_ := set $config "cacheDirectory" (include "tofu.cacheDirectory" .) }}
{{- $_ := set $config.runs "podTemplate" (mergeOverwrite (include "tofu.runPod" . | fromYaml) (.Values.runs.podTemplate | default dict)) -}}
{{ include "nodeyard.workload" (dict "root" . "name" "tofu-provider" "config" $config "uninstallWeight" 1) }}
