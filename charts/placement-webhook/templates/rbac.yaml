{{- define "placement.clusterRules" }}
- { apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [get, list, watch] }
- { apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get] }
- { apiGroups: [nodeyard.dev], resources: [placementpolicies], verbs: [list, watch] }
- { apiGroups: [nodeyard.dev], resources: [placementpolicies/status], verbs: [update] }
# Events about a cluster-scoped object go to the namespace "default".
- { apiGroups: [""], resources: [events], verbs: [get, create, patch] }
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "placement.clusterName" . }}]
  verbs: [list, watch, patch, delete]
{{- end }}
{{- define "placement.certificateRules" }}
{{- if not .Values.certificate.certManager }}
- { apiGroups: [""], resources: [secrets], verbs: [create] }
- { apiGroups: [""], resources: [secrets], resourceNames: [{{ .Values.name }}-tls], verbs: [get, update] }
{{- end }}
{{- end }}
{{- include "nodeyard.inherit" . }}
{{- $own := dict "root" . "name" .Values.name -}}
{{ include "nodeyard.account" (merge (dict "rules" (include "placement.certificateRules" .)) $own) }}
---
{{ include "nodeyard.grant" (merge (dict "role" "admission" "rules" (include "placement.clusterRules" .)) $own) }}
