{{- /* No selector can name the host's DNS or API server, so by default these are their usual ports. */}}
{{- define "cluster.hostEgress" }}
{{- range .egress }}
- {{ toJson . }}
{{- else }}
- ports: [{ port: 53, protocol: UDP }, { port: 53 }, { port: 5353, protocol: UDP }, { port: 5353 }]
- ports: [{ port: 443 }, { port: 6443 }, { port: 8443 }]
{{- end }}
{{- end }}

{{- include "cluster.checkValues" . }}
{{- $policy := .Values.networkPolicy }}
{{- if ne (toString $policy.enabled) "false" }}
{{- $controlPlane := include "cluster.selector" (list . "tenant-control-plane") | fromJson }}
{{- $etcd := include "cluster.selector" (list . "tenant-etcd") | fromJson }}
{{- $toControlPlane := dict "podSelector" (dict "matchLabels" $controlPlane) }}
{{- $toEtcd := dict "podSelector" (dict "matchLabels" $etcd) }}
{{- $metricsFrom := $policy.metricsFrom | default (list (dict "podSelector" dict)) }}

apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "nodeyard.metadata" (dict "root" . "name" .Release.Name "selector" $controlPlane) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $controlPlane }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 8443 }, { port: 8132 }]
    - { ports: [{ port: 8081 }, { port: 8134 }], from: {{ toJson $metricsFrom }} }
  egress:
    - { ports: [{ port: 2379 }], to: [{{ toJson $toEtcd }}] }
    {{- include "cluster.hostEgress" $policy | indent 4 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "nodeyard.metadata" (dict "root" . "name" (printf "%s-etcd" .Release.Name) "selector" $etcd) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $etcd }}
  policyTypes: [Ingress, Egress]
  ingress:
    - { ports: [{ port: 2379 }], from: [{{ toJson $toControlPlane }}] }
    - { ports: [{ port: 2379 }, { port: 2380 }], from: [{{ toJson $toEtcd }}] }
    - { ports: [{ port: 2381 }, { port: 8081 }], from: {{ toJson $metricsFrom }} }
  egress:
    - { ports: [{ port: 2379 }, { port: 2380 }], to: [{{ toJson $toEtcd }}] }
    {{- include "cluster.hostEgress" $policy | indent 4 }}
{{- end }}
