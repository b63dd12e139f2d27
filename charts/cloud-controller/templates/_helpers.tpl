{{- define "cloud.name" -}}
cloud-controller-{{ include "nodeyard.tenant" . }}
{{- end }}

{{/* Under the umbrella it serves the machines of the shim beside it. */}}
{{- define "cloud.claimNamespace" -}}
{{ if or .Values.claimNamespace (hasKey (.Values.global | default dict) "nodeyard") }}{{ include "nodeyard.claimNamespace" . }}{{ end }}
{{- end }}

{{- define "cloud.tenantRules" }}
{{ include "nodeyard.rbac.balancers" . }}
{{- if eq .Values.loadBalancer.backEnd "nginx" }}
{{ include "nodeyard.rbac.hostPorts" . }}
{{- end }}
{{- if include "cloud.claimNamespace" . }}
{{ include "nodeyard.rbac.nodeLifeCycle" . }}
{{- end }}
{{- end }}

{{- define "cloud.claimRules" }}
- { apiGroups: [nodeyard.dev], resources: [machineclaims], verbs: [get, list, watch] }
{{- end }}

{{- define "cloud.mirrorRules" }}
- { apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, create, patch, delete] }
{{- end }}

{{- define "cloud.reportRules" }}
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch] }
{{- end }}

{{- define "cloud.proxyRules" }}
- { apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "cloud.name" . }}-plan], verbs: [list, watch] }
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch, delete] }
{{- /* No other built-in constraint allows both the node's network and the capabilities of NGINX's master. */}}
{{- if include "nodeyard.isOpenShift" . }}
- { apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use] }
{{- end }}
{{- end }}
