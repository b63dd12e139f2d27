{{/* What follows from the values. Each template takes the root context, unless it says otherwise. */}}

{{- define "cluster.version" -}}
{{- $k8s := .Values.controlPlane.distro.k8s }}
{{- printf "v%s" ($k8s.version | default $k8s.image.tag | toString | trimPrefix "v") }}
{{- end }}

{{- define "cluster.etcdMembers" -}}
{{ .Values.controlPlane.backingStore.etcd.deploy.statefulSet.highAvailability.replicas | int }}
{{- end }}

{{- define "cluster.network" -}}
{{- $networking := .Values.networking }}
{{- dict "podCIDR" $networking.podCIDR "serviceCIDR" $networking.serviceCIDR "clusterDomain" $networking.advanced.clusterDomain | toJson }}
{{- end }}

{{- define "cluster.claimNamespace" -}}
{{ .Values.claimNamespace | default (printf "%s-machines" .Release.Name) }}
{{- end }}

{{/* It takes a list of the root context, upstream's image, and perhaps the user's. */}}
{{- define "cluster.image" -}}
{{- $registry := (first .).Values.controlPlane.advanced.defaultImageRegistry }}
{{- $upstream := index . 1 }}
{{- if and (gt (len .) 2) (last .) }}{{ last . }}
{{- else if $registry }}{{ trimSuffix "/" $registry }}/{{ splitList "/" $upstream | rest | join "/" }}
{{- else }}{{ $upstream }}
{{- end }}
{{- end }}

{{/* Konnectivity's minor version follows that of Kubernetes. */}}
{{- define "cluster.konnectivityTag" -}}
v0.{{ (include "cluster.version" . | semver).Minor }}.0
{{- end }}

{{- define "cluster.addOns" -}}
{{- $addOns := dict }}
{{- $agent := .Values.controlPlane.advanced.konnectivity.agent }}
{{- $upstream := printf "registry.k8s.io/kas-network-proxy/proxy-agent:%s" (include "cluster.konnectivityTag" .) }}
{{- $_ := set $addOns "konnectivityAgent" (dict "image" (include "cluster.image" (list . $upstream $agent.image)) "extraArgs" ($agent.extraArgs | default list)) }}
{{- with .Values.controlPlane.coredns }}{{ if .enabled }}
{{- $image := include "cluster.image" (list $ "registry.k8s.io/coredns/coredns:v1.12.1" .deployment.image) }}
{{- $_ := set $addOns "coreDns" (dict "image" $image "corefile" (.overwriteConfig | default "") "resources" (.deployment.resources | default dict)) }}
{{- end }}{{ end }}
{{- with .Values.deploy.kubeProxy }}{{ if .enabled }}
{{- $image := include "cluster.image" (list $ "registry.k8s.io/kube-proxy" .image) }}
{{- $_ := set $addOns "kubeProxy" (dict "image" $image "extraArgs" (.extraArgs | default list) "config" (.config | default dict)) }}
{{- end }}{{ end }}
{{- with .Values.deploy.cni.flannel }}{{ if .enabled }}
{{- $image := include "cluster.image" (list $ "ghcr.io/flannel-io/flannel:v0.28.9" .image) }}
{{- $plugin := include "cluster.image" (list $ "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3" .initImage) }}
{{- $_ := set $addOns "flannel" (dict "image" $image "initImage" $plugin) }}
{{- end }}{{ end }}
{{- with .Values.deploy.localPathProvisioner }}{{ if .enabled }}
{{- $image := include "cluster.image" (list $ "docker.io/rancher/local-path-provisioner:v0.0.37" .image) }}
{{- $_ := set $addOns "localPath" (dict "image" $image "helperImage" (include "cluster.image" (list $ "docker.io/library/busybox:1.37"))) }}
{{- end }}{{ end }}
{{- toJson $addOns }}
{{- end }}

{{- define "cluster.adminKubeconfigs" -}}
{{- $export := .Values.exportKubeConfig }}
{{- $list := list }}
{{- range prepend ($export.additionalSecrets | default list) (dict "name" (printf "vc-%s" .Release.Name) "server" $export.server "context" $export.context) }}
{{- $list = append $list (dict "secret" .name "server" (.server | default "https://localhost:8443") "context" (.context | default $.Release.Name)) }}
{{- end }}
{{- toJson $list }}
{{- end }}

{{/* The names of the Secrets into which the sidecar writes kubeconfigs. */}}
{{- define "cluster.kubeconfigSecrets" -}}
{{- $names := list (printf "%s-karpenter-shim" .Release.Name) }}
{{- if .Values.controlPlane.advanced.cloudControllerManager.enabled }}
{{- $names = append $names (printf "%s-cloud-controller" .Release.Name) }}
{{- end }}
{{- range include "cluster.adminKubeconfigs" . | fromJsonArray }}{{ $names = append $names .secret }}{{ end }}
{{- toJson $names }}
{{- end }}

{{/* In the form of controlPlaneSidecarSchema. The pools are not in it, so a change to them restarts no control plane. */}}
{{- define "cluster.controlPlaneConfig" -}}
{{- $controlPlane := .Values.controlPlane }}
name: {{ .Release.Name | quote }}
logLevel: {{ .Values.logLevel | default "info" }}
etcdMembers: {{ include "cluster.etcdMembers" . }}
version: {{ include "cluster.version" . }}
network: {{ include "cluster.network" . }}
endpoint: {{ $controlPlane.endpoint | default "" | quote }}
tunnelEndpoint: {{ $controlPlane.advanced.konnectivity.endpoint | default "" | quote }}
extraSANs: {{ $controlPlane.proxy.extraSANs | default list | toJson }}
adminKubeconfigs: {{ include "cluster.adminKubeconfigs" . }}
hasCloudController: {{ not (not $controlPlane.advanced.cloudControllerManager.enabled) }}
addOns: {{ include "cluster.addOns" . }}
{{- end }}

{{/* In the form of etcdSidecarSchema. The version is not in it, so an upgrade of Kubernetes does not restart etcd. */}}
{{- define "cluster.etcdConfig" -}}
name: {{ .Release.Name | quote }}
etcdMembers: {{ include "cluster.etcdMembers" . }}
backups: {{ dict "schedule" (.Values.backups.schedule | default "") "keep" (int .Values.backups.keep) | toJson }}
{{- end }}
