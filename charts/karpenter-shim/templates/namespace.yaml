{{- include "nodeyard.inherit" . }}
{{- if eq (include "nodeyard.claimNamespace" .) .Release.Namespace }}
{{- fail "claimNamespace: is the release's own, where providers could read the tenant's kubeconfig. Name another." }}
{{- end }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "nodeyard.claimNamespace" . | quote }}
  labels: {{- include "nodeyard.labels" (dict "root" .) | nindent 4 }}
  annotations:
    # Deleting it would destroy every machine, with no drain.
    helm.sh/resource-policy: keep
