{{/* What all of a release's pods have in common. It takes the root context. */}}
{{- define "nodeyard.podSettings" -}}
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with pick .Values.pod "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
{{ toYaml . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "nodeyard.containerSettings" -}}
{{- $image := .Values.image }}
{{- $registry := required "image.registry: is missing. No image is published: set it to where you pushed yours." $image.registry -}}
image: {{ printf "%s/%s:%s" $registry .Chart.Name ($image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/*
A service's config and its Deployment. It takes `root`, `name`, `config`, and for a tenant `kubeconfigSecret`.
The config is in a Secret, because it can hold passwords.
*/}}
{{- define "nodeyard.deployment" -}}
{{- $values := .root.Values }}
{{- $config := toYaml (omit .config "library") -}}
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
  selector:
    matchLabels: {{- include "nodeyard.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "nodeyard.labels" . | nindent 8 }}
      annotations:
        checksum/values: {{ sha256sum $config | quote }}
    spec:
      serviceAccountName: {{ .name }}
      {{- include "nodeyard.podSettings" .root | nindent 6 }}
      containers:
        - name: {{ .root.Chart.Name }}
          {{- include "nodeyard.containerSettings" .root | nindent 10 }}
          args:
            - --config=/etc/nodeyard/values.yaml
            - --health-port=8081
            {{- if .kubeconfigSecret }}
            - --tenant-kubeconfig=/etc/nodeyard-tenant/config
            {{- end }}
          readinessProbe:
            httpGet: { path: /readyz, port: 8081 }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: 8081 }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml $values.pod.resources | nindent 12 }}
          volumeMounts:
            - { name: values, mountPath: /etc/nodeyard, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if .kubeconfigSecret }}
            - { name: tenant, mountPath: /etc/nodeyard-tenant, readOnly: true }
            {{- end }}
      volumes:
        - { name: values, secret: { secretName: {{ .name }} } }
        - { name: tmp, emptyDir: {} }
        {{- with .kubeconfigSecret }}
        - name: tenant
          secret:
            secretName: {{ quote . }}
            items: [{ key: config, path: config }]
        {{- end }}
{{- end }}
