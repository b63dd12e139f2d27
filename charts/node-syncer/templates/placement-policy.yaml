{{- include "nodeyard.inherit" . }}
{{- $policy := include "syncer.policy" . | fromJson }}
{{- if eq $policy.mode "selector" }}
# Showing only the pool is half of this mode. placement-webhook does the other half, and keeps the pods there.
apiVersion: nodeyard.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: {{ include "nodeyard.tenant" . }}.{{ include "nodeyard.tenantNamespace" . }}
  labels: {{- include "nodeyard.labels" (dict "root" .) | nindent 4 }}
spec:
  namespaces: [{{ include "nodeyard.tenantNamespace" . | quote }}]
  {{- with (.Values.podMapping).selector }}
  podSelector: {{ toJson . }}
  {{- else }}
  vclusterName: {{ include "nodeyard.tenant" . | quote }}
  {{- end }}
  nodeSelector: {{ required "mode: is selector, which needs a nodeSelector." $policy.nodeSelector | toJson }}
  {{- with $policy.tolerations }}
  tolerations: {{ toJson . }}
  {{- end }}
{{- end }}
