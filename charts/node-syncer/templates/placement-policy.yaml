{{- include "nodeyard.inherit" . }}
{{- $policy := include "syncer.policy" . | fromJson }}
{{- if or $policy.nodeSelector $policy.tolerations }}
# The syncer only shows nodes. By this, placement-webhook keeps the pods on theirs.
apiVersion: nodeyard.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: {{ include "nodeyard.tenant" . }}.{{ include "nodeyard.tenantNamespace" . }}
  labels: {{- include "nodeyard.labels" (dict "root" .) | nindent 4 }}
spec:
  namespaces: [{{ include "nodeyard.tenantNamespace" . | quote }}]
  {{- with (.Values.podMapping).selector }}
  podSelector: {{ include "syncer.quoted" . }}
  {{- else }}
  vclusterName: {{ include "nodeyard.tenant" . | quote }}
  {{- end }}
  {{- with $policy.nodeSelector }}
  nodeSelector: {{ toJson . }}
  {{- end }}
  {{- with $policy.tolerations }}
  tolerations: {{ toJson . }}
  {{- end }}
{{- end }}
