{{- include "nodeyard.inherit" . }}
{{- $containers := list (dict "image" "node-syncer" "healthPort" 8081) }}
{{- if .Values.kubeletProxy.enabled }}
{{- $containers = append $containers (dict "image" "kubelet-proxy" "healthPort" 8082 "port" 8443 "portName" "kubelet") }}
{{- end }}
{{- $secret := .Values.tenant.kubeconfigSecret | default (printf "vc-%s" (include "nodeyard.tenant" .)) }}
{{- $selector := include "syncer.selector" . | fromYaml }}
{{- $config := deepCopy .Values }}
{{- if include "syncer.subtractsOtherPods" . }}{{ $_ := set $config "subtractOtherPods" true }}{{ end }}
{{- /* Its hook acts, so it comes after those that may refuse. */}}
{{ include "nodeyard.workload" (dict "root" . "name" (include "syncer.name" .) "config" $config "containers" $containers "selector" $selector "kubeconfigSecret" $secret "uninstallWeight" 2) }}
