{{- define "syncer.serviceRules" }}
{{- if and .enabled .byIP }}
- { apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete] }
{{- end }}
{{- end }}

{{- define "syncer.podRules" }}
- { apiGroups: [""], resources: [pods], verbs: [list, watch] }
{{- if .enabled }}
- { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch] }
- { apiGroups: [""], resources: [pods/log], verbs: [get] }
# WebSocket starts with a GET, and SPDY with a POST.
- { apiGroups: [""], resources: [pods/exec, pods/attach, pods/portforward], verbs: [get, create] }
{{- end }}
{{- end }}

{{- define "syncer.nodeRules" }}
{{- $proxy := .Values.kubeletProxy }}
- { apiGroups: [""], resources: [nodes], verbs: [get, list, watch] }
{{- if include "syncer.subtractsOtherPods" . }}
- { apiGroups: [""], resources: [pods], verbs: [list, watch] }
{{- end }}
{{- if and $proxy.enabled (eq ($proxy.upstream | default "Kubelet") "APIServer") }}
- { apiGroups: [""], resources: [nodes/proxy], verbs: [get] }
{{- else if $proxy.enabled }}
- { apiGroups: [""], resources: [nodes/stats, nodes/metrics], verbs: [get] }
{{- end }}
{{- end }}
