{{- include "cluster.checkValues" . }}
{{- $spec := dict "version" (include "cluster.version" .) "networking" (include "cluster.network" . | fromJson) }}
{{- $_ := merge $spec (dict "etcdMembers" (include "cluster.etcdMembers" . | int) "claimNamespace" (include "cluster.claimNamespace" .)) -}}
# The sidecars fill these. They are made here so that they go with the release.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodeyard.metadata" (dict "root" . "name" (printf "%s-status" .Release.Name)) | nindent 2 }}
    nodeyard.dev/tenant-cluster: {{ .Release.Name | quote }}
data:
  spec: {{ toJson $spec | quote }}
{{- range include "cluster.kubeconfigSecrets" . | fromJsonArray }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "nodeyard.metadata" (dict "root" $ "name" .) | nindent 2 }}
{{- end }}
