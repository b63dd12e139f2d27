{{/*
Not empty if others' pods are taken off allocatable. vCluster does that by itself for a scheduler in the tenant, which
would otherwise send pods to nodes that are full, and stops when its Nodes are adopted.
*/}}
{{- define "syncer.subtractsOtherPods" -}}
{{- $plane := .Values.controlPlane | default dict }}
{{- $sync := .Values.sync | default dict }}
{{- $hasScheduler := or (($plane.advanced).virtualScheduler).enabled ((($plane.distro).k8s).scheduler).enabled ((($sync.toHost).pods).hybridScheduling).enabled ($sync.nodes).enableScheduler }}
{{- $byDefault := and $hasScheduler (ne (include "syncer.policy" . | fromJson).mode "fake") }}
{{- if ternary .Values.subtractOtherPods $byDefault (kindIs "bool" .Values.subtractOtherPods) }}true{{ end }}
{{- end }}
