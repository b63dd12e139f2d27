{{- define "cloud.proxyRules" }}
- { apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "nodeyard.cloud.name" . }}-plan], verbs: [list, watch] }
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch, delete] }
{{- /* No other built-in constraint allows both the node's network and the capabilities of NGINX's master. */}}
{{- if include "nodeyard.isOpenShift" . }}
- { apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use] }
{{- end }}
{{- end }}
