{{- $config := deepCopy .Values }}
{{- $_ := set $config "cacheDirectory" (include "tofu.cacheDirectory" .) }}
{{- $_ := set $config.runs "podTemplate" (mergeOverwrite (include "tofu.runPod" . | fromYaml) (.Values.runs.podTemplate | default dict)) -}}
{{ include "nodeyard.deployment" (dict "root" . "name" "tofu-provider" "config" $config) }}
