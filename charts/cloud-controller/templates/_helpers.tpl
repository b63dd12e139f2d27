{{- define "cloud.name" -}}
cloud-controller-{{ .Values.tenant.name | default .Values.tenant.namespace | default .Release.Namespace }}
{{- end }}

{{- define "cloud.tenantRules" }}
- { apiGroups: [""], resources: [services, nodes], verbs: [get, list, watch] }
- { apiGroups: [""], resources: [services, services/status], verbs: [patch] }
- { apiGroups: [""], resources: [events], verbs: [get, create, patch] }
- { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
{{- if eq .Values.loadBalancer.backEnd "nginx" }}
- { apiGroups: [""], resources: [pods], verbs: [list, watch] }
{{- end }}
{{- if .Values.claimNamespace }}
- { apiGroups: [""], resources: [nodes], verbs: [patch, delete] }
- { apiGroups: [""], resources: [nodes/status], verbs: [patch] }
- { apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [list, watch] }
- { apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update] }
- { apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [kubernetes.io/kubelet-serving], verbs: [approve] }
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
{{- end }}
