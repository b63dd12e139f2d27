{{- /*
A subchart would not see the top-level privateNodes. So the shim and cloud-controller come from the library, each with a
context like that of its own chart. This fills `context`, from `root`, the chart's `name`, the `keys` that only it reads,
and its default `resources`.
*/}}
{{- define "cluster.fillContext" }}
{{- $root := .root }}
{{- $values := dict }}
{{- range concat .keys (list "image" "pod" "metrics" "networkPolicy" "hooks" "deletionGuard" "replicas" "logLevel") }}
{{- if hasKey $root.Values . }}{{ $_ := set $values . (get $root.Values . | deepCopy) }}{{ end }}
{{- end }}
{{- $_ := set $values "tenant" (dict "name" $root.Release.Name "kubeconfigSecret" (printf "%s-%s" $root.Release.Name .name)) }}
{{- $_ := set $values "claimNamespace" (include "cluster.claimNamespace" $root) }}
{{- $_ := set $values.pod "resources" (mergeOverwrite (fromYaml .resources) ($values.pod.resources | default dict)) }}
{{- /* Unlike the control plane, they have a policy only if it is asked for. */}}
{{- if not $values.networkPolicy.enabled }}
{{- $_ := set $values "networkPolicy" dict }}
{{- else if $values.networkPolicy.egress }}
{{- $pods := dict "podSelector" (dict "matchLabels" (include "cluster.selector" (list $root "tenant-control-plane") | fromJson)) }}
{{- $_ := set $values.networkPolicy "egress" (append $values.networkPolicy.egress (dict "ports" (list (dict "port" 8443)) "to" (list $pods))) }}
{{- end }}
{{- $chart := dict "Name" .name "AppVersion" $root.Chart.AppVersion }}
{{- range $key, $value := dict "Values" $values "Chart" $chart "Release" $root.Release "Capabilities" $root.Capabilities }}
{{- $_ := set $.context $key $value }}
{{- end }}
{{- end }}

{{- include "cluster.checkValues" . }}
{{- $hasCloudController := .Values.controlPlane.advanced.cloudControllerManager.enabled }}

{{- /* Only the shim gets the files, and so the hook that upgrades crds/. */}}
{{- $shim := dict "Files" .Files }}
{{- $keys := list "privateNodes" "join" "batch" "repair" "drain" "providerNamespaces" }}
{{- $resources := "{ requests: { cpu: 50m, memory: 128Mi }, limits: { memory: 1Gi } }" }}
{{- include "cluster.fillContext" (dict "context" $shim "root" . "name" "karpenter-shim" "keys" $keys "resources" $resources) }}
{{- $_ := set $shim.Values "join" (set ($shim.Values.join | default dict) "externalCloudProvider" $hasCloudController) }}
{{ include "nodeyard.shim" $shim }}

{{- if $hasCloudController }}
{{- /* After the shim's hook, which changes nothing. */}}
{{- $cloud := dict "uninstallWeight" 2 }}
{{- $resources := "{ requests: { cpu: 20m, memory: 64Mi }, limits: { memory: 512Mi } }" }}
{{- include "cluster.fillContext" (dict "context" $cloud "root" . "name" "cloud-controller" "keys" (list "loadBalancer") "resources" $resources) }}
{{- /* One dashboard shows every service. */}}
{{- $_ := unset $cloud.Values.metrics "dashboard" }}
---
{{ include "nodeyard.cloud" $cloud }}
{{- end }}
