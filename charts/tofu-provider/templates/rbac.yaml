{{- include "nodeyard.inherit" . }}
{{- $own := dict "root" . "name" "tofu-provider" }}
{{- $run := dict "root" . "name" "tofu-run" -}}
{{ include "nodeyard.provider" $own }}
---
{{ include "nodeyard.grant" (merge (dict "role" "environments" "rules" (include "tofu.environmentRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "stacks" "namespace" .Release.Namespace "rules" (include "tofu.stackRules" .)) $own) }}
---
# Only the Jobs have the cloud's identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "nodeyard.metadata" $run | nindent 2 }}
  {{- with .Values.runs.serviceAccountAnnotations }}
  annotations: {{ include "nodeyard.textMap" . }}
  {{- end }}
---
{{ include "nodeyard.grant" (merge (dict "role" "state" "account" $run.name "namespace" .Release.Namespace "rules" (include "tofu.runRules" .)) $run) }}
