{{/* What all of a release's pods have in common. It takes the root context. */}}
{{- define "nodeyard.podSettings" -}}
# With a Service for each node, their variables could outgrow a process's environment.
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with pick .Values.pod "hostAliases" "nodeSelector" "priorityClassName" "tolerations" }}
{{ toYaml . }}
{{- end }}
affinity: {{ include "nodeyard.affinity" .Values.pod }}
securityContext:
  {{- /* The images have a numeric user. OpenShift gives each namespace its own IDs, and refuses a pod that names others. */}}
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{/* A pod's metadata: the user's over the chart's `labels` and `annotations`, of which checkPodSetting keeps what must stay. */}}
{{- define "nodeyard.podMetadata" -}}
{{- $metadata := dict }}
{{- range $key := list "labels" "annotations" }}
{{- $given := include "nodeyard.textMap" (get $.root.Values.pod $key | default dict) | fromJson }}
{{- with mergeOverwrite (get $ $key | default dict | deepCopy) $given }}{{ $_ := set $metadata $key . }}{{ end }}
{{- end }}
{{- toYaml $metadata }}
{{- end }}

{{/* It takes a workload. */}}
{{- define "nodeyard.podAccount" -}}
serviceAccountName: {{ include "nodeyard.accountName" . | quote }}
{{- if .root.Values.pod.serviceAccount }}
# The user's account may give out no token by itself.
automountServiceAccountToken: true
{{- end }}
{{- end }}

{{- define "nodeyard.isOpenShift" -}}
{{ if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}true{{ end }}
{{- end }}

{{/* A service on a node that Karpenter owns could remove the node under itself. Terms are alternatives, so each gets the rule. */}}
{{- define "nodeyard.affinity" -}}
{{- $affinity := .affinity | default dict | deepCopy }}
{{- if not .onKarpenterNodes }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $terms := dig "nodeAffinity" $required "nodeSelectorTerms" (list dict) $affinity }}
{{- range $terms }}
{{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) (dict "key" "karpenter.sh/nodepool" "operator" "DoesNotExist")) }}
{{- end }}
{{- $affinity = mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" $terms))) }}
{{- end }}
{{- toJson $affinity }}
{{- end }}

{{/* It takes `root`, and as `image` the service's name if that is not the chart's. */}}
{{- define "nodeyard.containerSettings" -}}
{{- $image := .root.Values.image }}
{{- $key := ternary "global.nodeyard.image" "image" (hasKey (.root.Values.global | default dict) "nodeyard") }}
{{- $registry := required (printf "%s.registry: is missing. No image is published: set it to where you pushed yours." $key) $image.registry -}}
image: {{ printf "%s/%s:%s" (trimSuffix "/" $registry) (.image | default .root.Chart.Name) ($image.tag | default .root.Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* These three give a container its config, and its tenant's kubeconfig. They take a workload. */}}
{{- define "nodeyard.args" -}}
- --config=/etc/nodeyard/values.yaml
{{- if .kubeconfigSecret }}
- --tenant-kubeconfig=/etc/nodeyard-tenant/config
- --tenant-service=https://{{ include "nodeyard.tenant" .root }}.{{ include "nodeyard.tenantNamespace" .root }}.svc
{{- end }}
{{- if .tlsSecret }}
- --tls-cert-file=/etc/nodeyard-tls/tls.crt
- --tls-key-file=/etc/nodeyard-tls/tls.key
{{- end }}
{{- end }}

{{- define "nodeyard.mounts" -}}
- { name: values, mountPath: /etc/nodeyard, readOnly: true }
- { name: tmp, mountPath: /tmp }
{{- if .kubeconfigSecret }}
- { name: tenant, mountPath: /etc/nodeyard-tenant, readOnly: true }
{{- end }}
{{- if .tlsSecret }}
- { name: tls, mountPath: /etc/nodeyard-tls, readOnly: true }
{{- end }}
{{- end }}

{{- define "nodeyard.volumes" -}}
- { name: values, secret: { secretName: {{ .name }} } }
- { name: tmp, emptyDir: {} }
{{- with .kubeconfigSecret }}
- name: tenant
  secret:
    secretName: {{ quote . }}
    items: [{ key: config, path: config }]
    {{- if $.isHook }}
    # A hook may run after the tenant has gone.
    optional: true
    {{- end }}
{{- end }}
{{- with .tlsSecret }}
- { name: tls, secret: { secretName: {{ . }} } }
{{- end }}
{{- end }}
