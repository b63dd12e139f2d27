{{/*
All that runs a service. A workload is a dict of:
  root, name         the root context, and the name of the service's objects
  config             what the service reads; default: the values
  containers         a list of `image`, `healthPort` and perhaps `port` and `portName`; default: one, named like the chart
  selector           the labels that select its pods; default: its name and release
  kubeconfigSecret   the tenant's
  tlsSecret          a certificate that it does not issue itself
  uninstallWeight    if set, the service is asked before an uninstall; lighter ones first
  alerts             the name of a template with more alert rules
  metricRelabelings  the name of a template with the ServiceMonitor's
*/}}
{{- define "nodeyard.workload" -}}
{{- $_ := set . "containers" (.containers | default (list (dict "image" .root.Chart.Name "healthPort" 8081))) }}
{{- range $part := list "deployment" "disruptionBudget" "networkPolicy" "serviceMonitor" "alerts" "crdHook" "uninstallHook" }}
{{- with include (printf "nodeyard.%s" $part) $ | trim }}
---
{{ . }}
{{- end }}
{{- end }}
{{- if .root.Values.metrics.dashboard }}
---
{{ include "nodeyard.dashboard" . }}
{{- end }}
{{- end }}

{{- define "nodeyard.deployment" -}}
{{- $values := .root.Values }}
{{- $config := omit (.config | default $values) "deletionGuard" "global" "hooks" "image" "library" "metrics" "networkPolicy" "pod" "replicas" | toYaml -}}
# A Secret, because the values can hold passwords.
apiVersion: v1
kind: Secret
metadata: {{- include "nodeyard.metadata" . | nindent 2 }}
data:
  values.yaml: {{ b64enc $config }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "nodeyard.metadata" . | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "nodeyard.selectorLabels" . | nindent 6 }}
  template:
    {{- $own := dict "root" .root "labels" (include "nodeyard.labels" . | fromYaml) "annotations" (dict "checksum/values" (sha256sum $config)) }}
    metadata: {{- include "nodeyard.podMetadata" $own | nindent 6 }}
    spec:
      {{- include "nodeyard.podAccount" . | nindent 6 }}
      {{- include "nodeyard.podSettings" .root | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "nodeyard.selectorLabels" . | nindent 14 }}
      containers:
        {{- range .containers }}
        - name: {{ .image }}
          {{- include "nodeyard.containerSettings" (dict "root" $.root "image" .image) | nindent 10 }}
          args:
            {{- include "nodeyard.args" $ | nindent 12 }}
            - --health-port={{ .healthPort }}
            {{- with .port }}
            - --port={{ . }}
            {{- end }}
          ports:
            - { name: health-{{ .healthPort }}, containerPort: {{ .healthPort }} }
            {{- if .port }}
            - { name: {{ .portName }}, containerPort: {{ .port }} }
          lifecycle:
            # Clients keep coming for a moment after the pod has left its Services.
            preStop:
              sleep: { seconds: 5 }
            {{- end }}
          readinessProbe:
            httpGet: { path: /readyz, port: {{ .healthPort }} }
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: {{ .healthPort }} }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml $values.pod.resources | nindent 12 }}
          volumeMounts: {{- include "nodeyard.mounts" $ | nindent 12 }}
        {{- end }}
      volumes: {{- include "nodeyard.volumes" . | nindent 8 }}
{{- end }}

{{- define "nodeyard.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "nodeyard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "nodeyard.selectorLabels" . | nindent 6 }}
{{- end }}

{{- define "nodeyard.networkPolicy" -}}
{{- $policy := .root.Values.networkPolicy }}
{{- range $key := list "egress" "metricsFrom" }}
{{- if and (get $policy $key) (not (hasKey $policy "enabled")) }}
{{- fail (printf "networkPolicy.%s: has no effect without a policy. Set networkPolicy.enabled." $key) }}
{{- end }}
{{- end }}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "nodeyard.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "nodeyard.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    {{- range .containers }}
    - ports: [{ port: {{ .healthPort }} }]
      from: {{ $policy.metricsFrom | default (list (dict "podSelector" dict)) | toJson }}
    {{- with .port }}
    # No selector can name an API server.
    - ports: [{ port: {{ . }} }]
    {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
