{{- $shared := .Values.sharedNodes }}
{{- $auto := .Values.autoNodes }}
{{- $hasProvider := or $auto.host (has true (values .Values.providers)) }}
{{- if not (or $shared.host $shared.tenant $hasProvider $auto.tenant $auto.cloudController .Values.dashboard) }}
{{- fail "Nothing is switched on. Set sharedNodes.host, sharedNodes.tenant, autoNodes.host or autoNodes.tenant." }}
{{- end }}
{{- $tenant := .Values.global.nodeyard.tenant | default dict }}
{{- if and $shared.host $shared.tenant }}
{{- fail "sharedNodes: the webhook never governs its own namespace, so a tenant there would not be confined. Install host and tenant as two releases, in two namespaces." }}
{{- end }}
{{- $isHost := or $tenant.isHost (dig "karpenter-shim" "tenant" "isHost" false .Values.AsMap) }}
{{- if and $hasProvider (or $shared.tenant (and $auto.tenant (not $isHost))) }}
{{- fail "autoNodes.host: providers read the Secrets of their namespace, and so would read the tenant's kubeconfig. Install host and tenant as two releases, in two namespaces." }}
{{- end }}
{{- if and $shared.tenant $auto.tenant }}
{{- fail "sharedNodes.tenant: cannot be set together with autoNodes.tenant. A cluster shares the host's nodes, or has its own." }}
{{- end }}
{{- /* Helm shows a subchart only `global` and its own section. */}}
{{- range include "nodeyard.podAliases" . | fromJsonArray }}
{{- if get $.Values (first .) }}
{{- fail (printf "%s: has no effect here. Write global.nodeyard.%s for every service, or put it under a chart's name." (first .) (first .)) }}
{{- end }}
{{- end }}
