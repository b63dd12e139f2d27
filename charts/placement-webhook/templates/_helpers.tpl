{{- define "placement.metadata" -}}
{{ include "nodeyard.metadata" (dict "root" . "name" .Values.name) }}
{{- end }}

{{/* The service derives the same name, to find its webhook configurations. */}}
{{- define "placement.clusterName" -}}
{{ .Values.name }}.{{ .Release.Namespace }}.nodeyard.dev
{{- end }}

{{- define "placement.configurationMetadata" -}}
name: {{ include "placement.clusterName" . }}
labels: {{- include "nodeyard.labels" (dict "root" .) | nindent 2 }}
annotations:
  # Otherwise AKS adds terms to every namespaceSelector, which conflict with Helm and let labelled namespaces escape.
  admissions.enforcer/disabled: "true"
{{- if .Values.certificate.certManager }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Values.name }}
{{- end }}
{{- end }}

{{/* What every webhook entry has. It takes the root context and a path. */}}
{{- define "placement.call" -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: 5
clientConfig:
  service:
    name: {{ .root.Values.name }}
    namespace: {{ .root.Release.Namespace | quote }}
    port: {{ .root.Values.port }}
    path: {{ .path }}
{{- end }}

{{/* The listed namespaces, or none. The service adds entries for namespace selectors and for PlacementPolicy objects. */}}
{{- define "placement.namespaceSelector" -}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      {{- if .Values.namespaces }}
      operator: In
      values: {{ toStrings .Values.namespaces | toJson }}
      {{- else }}
      operator: DoesNotExist
      {{- end }}
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}
{{- end }}

{{/* A vCluster's control plane must be able to start while the webhook is down. */}}
{{- define "placement.objectSelector" -}}
{{- if .Values.vclusterName -}}
objectSelector:
  matchExpressions:
    - { key: vcluster.loft.sh/managed-by, operator: Exists }
{{- else -}}
objectSelector: {}
{{- end }}
{{- end }}

{{- define "placement.alerts" }}
- alert: NodeyardPoolIsEmpty
  expr: max by (namespace, service) (nodeyard_placement_matching_nodes{ {{- . }}} and on (pod) nodeyard_leader{ {{- . }}} == 1) == 0
  for: 10m
  labels: { severity: warning }
  annotations: { summary: No node matches the nodeSelector in placement-webhook's values. Its pods stay pending. }
- alert: NodeyardNamespacesSkipped
  expr: max by (namespace, service) (nodeyard_placement_skipped_namespaces{ {{- . }}} and on (pod) nodeyard_leader{ {{- . }}} == 1) > 0
  for: 5m
  labels: { severity: critical }
  annotations: { summary: Another controller rewrites placement-webhook's selectors. Its log names the namespaces that are not governed. }
{{- end }}
