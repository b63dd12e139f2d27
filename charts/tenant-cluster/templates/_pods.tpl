{{/*
What the control plane's and etcd's pods have in common. Each template takes a workload, which is a dict of:
  root, name   the root context, and the name of its objects
  selector     the labels that select its pods
  section      its part of the values, in the form of controlPlane.statefulSet
  config       its sidecar's config, as text
*/}}

{{- define "cluster.selector" -}}
{{ dict "app.kubernetes.io/name" (last .) "app.kubernetes.io/instance" (first .).Release.Name | toJson }}
{{- end }}

{{- define "cluster.metadata" -}}
{{- $annotations := include "nodeyard.textMap" (.section.annotations | default dict) | fromJson }}
{{- $metadata := include "nodeyard.metadata" (merge (dict "annotations" $annotations) (pick . "root" "name" "selector")) | fromYaml }}
{{- $_ := merge $metadata.labels (include "nodeyard.textMap" (.section.labels | default dict) | fromJson) }}
{{- toJson $metadata }}
{{- end }}

{{/* The config is an annotation, so a pod that outlives a refused upgrade keeps its own. */}}
{{- define "cluster.podMetadata" -}}
{{- $own := dict "labels" (include "nodeyard.labels" . | fromYaml) "annotations" (dict "nodeyard.dev/config" (trim .config)) }}
{{- range $key, $map := $own }}
{{- $_ := merge $map (include "nodeyard.textMap" (get ($.section.pods | default dict) $key | default dict) | fromJson) }}
{{- end }}
{{- include "nodeyard.podMetadata" (set $own "root" .root) }}
{{- end }}

{{/* The section's own scheduling keys win over those of `pod`. */}}
{{- define "cluster.podSettings" -}}
{{- $pod := deepCopy .root.Values.pod }}
{{- $scheduling := .section.scheduling | default dict }}
{{- range $key, $value := merge (pick .section "hostAliases") $scheduling }}{{ if $value }}{{ $_ := set $pod $key $value }}{{ end }}{{ end }}
{{- $settings := include "nodeyard.podSettings" (dict "Values" (dict "image" .root.Values.image "pod" $pod)) | fromYaml }}
{{- /* Upstream's images name no user. OpenShift assigns one. */}}
{{- if not (include "nodeyard.isOpenShift" .root) }}
{{- $_ := merge $settings.securityContext (dict "runAsUser" 65534 "runAsGroup" 65534 "fsGroup" 65534 "fsGroupChangePolicy" "OnRootMismatch") }}
{{- end }}
{{- toYaml $settings }}
serviceAccountName: {{ .name | quote }}
# Only the sidecar gets a token for the host.
automountServiceAccountToken: false
{{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" .selector) }}
topologySpreadConstraints: {{ $scheduling.topologySpreadConstraints | default (list $spread) | toJson }}
{{- end }}

{{/* For one of upstream's programs. It takes a list of the workload and the image. */}}
{{- define "cluster.program" -}}
{{- $workload := first . }}
{{- $settings := include "nodeyard.containerSettings" (pick $workload "root") | fromYaml }}
{{- $_ := set $settings "image" (last .) }}
{{- $_ := set $settings "imagePullPolicy" ($workload.section.imagePullPolicy | default "IfNotPresent") }}
{{- toYaml $settings }}
{{- end }}

{{/*
An init container that goes on running. The programs start once its startup probe passes. It takes a list of the workload
and the command. Its mounts come last, so that a caller can add to them.
*/}}
{{- define "cluster.sidecar" -}}
- name: sidecar
  restartPolicy: Always
  {{- include "nodeyard.containerSettings" (pick (first .) "root") | nindent 2 }}
  args: [{{ last . }}, --config=/etc/nodeyard/config.yaml]
  env:
    - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
  ports: [{ name: health-8081, containerPort: 8081 }]
  startupProbe:
    httpGet: { path: /, port: 8082 }
    periodSeconds: 1
    timeoutSeconds: 5
    # It may wait for the operator.
    failureThreshold: 86400
  livenessProbe:
    httpGet: { path: /healthz, port: 8081 }
    timeoutSeconds: 5
    failureThreshold: 6
  resources:
    requests: { cpu: 20m, memory: 80Mi }
    limits: { memory: 1Gi }
  volumeMounts:
    - { name: config, mountPath: /etc/nodeyard, readOnly: true }
    - { name: host-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
    - { name: files, mountPath: /run/nodeyard }
{{- end }}

{{- define "cluster.configVolume" -}}
- name: config
  downwardAPI:
    items: [{ path: config.yaml, fieldRef: { fieldPath: "metadata.annotations['nodeyard.dev/config']" } }]
{{- end }}

{{- define "cluster.volumes" -}}
{{ include "cluster.configVolume" . }}
# The sidecar writes a folder for each program, which mounts only its own.
- { name: files, emptyDir: { medium: Memory, sizeLimit: 8Mi } }
- name: host-token
  projected:
    sources:
      - serviceAccountToken: { path: token }
      - configMap: { name: kube-root-ca.crt, items: [{ key: ca.crt, path: ca.crt }] }
      - downwardAPI: { items: [{ path: namespace, fieldRef: { fieldPath: metadata.namespace } }] }
{{- end }}

{{/* The user's flags, which come last and so win. */}}
{{- define "cluster.extraArgs" -}}
{{- range . }}
- {{ toString . | quote }}
{{- end }}
{{- end }}
