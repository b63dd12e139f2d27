{{/* The rules that no table holds, as in packages/config/src/tenant-cluster/checks.ts. _checks.tpl says what a check takes. */}}
{{- define "cluster.checkRules" -}}
{{- range list "Ranges" "NodePorts" "Secrets" "Others" }}{{ include (printf "cluster.check%s" .) $ }}{{ end }}
{{- end }}

{{- define "cluster.checkRanges" -}}
{{- $values := .root.Values }}
{{- $nodeLength := 24 }}
{{- range regexFindAll `--node-cidr-mask-size(-ipv4)?[=,]\d+` (join "," $values.controlPlane.distro.k8s.controllerManager.extraArgs) -1 }}
  {{- $nodeLength = regexFind `\d+$` . | atoi }}
{{- end }}
{{- $pods := dict "min" (max 0 (sub $nodeLength 16)) "max" $nodeLength "purpose" (printf "to give each node a /%d" $nodeLength) }}
{{- $services := dict "min" 12 "max" 28 "purpose" "for the API server" }}
{{- range $key, $range := dict "podCIDR" $pods "serviceCIDR" $services }}
  {{- $numbers := regexSplit "[./]" (get $values.networking $key) -1 }}
  {{- $length := last $numbers | atoi }}
  {{- $start := 0 }}
  {{- range initial $numbers }}{{ $start = add (mul $start 256) (atoi .) }}{{ end }}
  {{- $size := 1 }}
  {{- range until (sub 32 $length | int) }}{{ $size = mul $size 2 }}{{ end }}
  {{- $_ := set (set $range "start" $start) "end" (add $start $size) }}
  {{- $path := printf "networking.%s" $key }}
  {{- if or (lt $length .min) (gt $length .max) }}
    {{- $_ := set $.problems $path (printf "is too %s %s. Write /%d to /%d." (ternary "large" "small" (lt $length .min)) .purpose .min .max) }}
  {{- else if mod $start $size }}
    {{- $_ := set $.problems $path "does not start at the first address of its range. Write that address." }}
  {{- end }}
{{- end }}
{{- if and (lt $pods.start $services.end) (lt $services.start $pods.end) (not .problems) }}
  {{- $_ := set .problems "networking.podCIDR" "overlaps networking.serviceCIDR. Move one of them." }}
{{- end }}
{{- end }}

{{- define "cluster.serviceType" -}}
{{ .Values.controlPlane.service.spec.type | default (ternary "LoadBalancer" "ClusterIP" (empty .Values.controlPlane.endpoint)) }}
{{- end }}

{{- define "cluster.checkNodePorts" -}}
{{- range list "httpsNodePort" "konnectivityNodePort" }}
  {{- if and (get $.root.Values.controlPlane.service . | int) (eq (include "cluster.serviceType" $.root) "ClusterIP") }}
    {{- $_ := set $.problems (printf "controlPlane.service.%s" .) "has no effect on a Service of type ClusterIP. Set spec.type to NodePort, or remove it." }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "cluster.checkSecrets" -}}
{{- $namespace := .root.Release.Namespace }}
{{- $taken := list (printf "vc-%s" .root.Release.Name) }}
{{- range $index, $_ := .root.Values.exportKubeConfig.additionalSecrets }}
  {{- $path := printf "exportKubeConfig.additionalSecrets[%d]" $index }}
  {{- if ne (.namespace | default $namespace) $namespace }}
    {{- $_ := set $.problems (printf "%s.namespace" $path) (printf "is not the release's, %s, and the sidecar may write only there. Remove it, and copy the Secret." $namespace) }}
  {{- end }}
  {{- if has .name $taken }}{{ $_ := set $.problems (printf "%s.name" $path) "is taken by another kubeconfig. Choose another." }}{{ end }}
  {{- $taken = append $taken .name }}
{{- end }}
{{- end }}

{{/* The shim's own templates check claimNamespace. */}}
{{- define "cluster.checkOthers" -}}
{{- $values := .root.Values }}
{{- range regexFindAll `\d+-\d+` $values.backups.schedule -1 }}
  {{- if gt (splitList "-" . | first | atoi) (splitList "-" . | last | atoi) }}
    {{- $_ := set $.problems "backups.schedule" "has a range that runs backwards. Write its lower end first." }}
  {{- end }}
{{- end }}
{{- if eq $values.loadBalancer.backEnd "host" }}
  {{- if not $values.controlPlane.advanced.cloudControllerManager.enabled }}
    {{- $_ := set .problems "loadBalancer.backEnd" "needs controlPlane.advanced.cloudControllerManager.enabled. Switch that on, or write none." }}
  {{- end }}
  {{- if not ($values.loadBalancer.host).machineCidrs }}
    {{- $_ := set .problems "loadBalancer.host.machineCidrs" "is missing. List the ranges of the tenant's machines, so that it cannot send the host's traffic elsewhere." }}
  {{- end }}
{{- end }}
{{- end }}
