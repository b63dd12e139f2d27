{{- define "tofu.runPod" -}}
{{- $runs := .Values.runs }}
{{- $own := dict "labels" (include "nodeyard.textMap" $runs.podLabels | fromJson) -}}
metadata: {{ mergeOverwrite (include "nodeyard.podMetadata" (dict "root" .) | fromYaml) $own | toJson }}
spec:
  serviceAccountName: tofu-run
  {{- $settings := include "nodeyard.podSettings" . | fromYaml }}
  {{- /* A new volume is root's until a pod has an fsGroup. OpenShift sets one itself, and refuses any other. */}}
  {{- if and $runs.cacheClaim (not (include "nodeyard.isOpenShift" .)) }}
  {{- $_ := set $settings.securityContext "fsGroup" 65534 }}
  {{- end }}
  {{- toYaml $settings | nindent 2 }}
  containers:
    - name: tofu
      {{- include "nodeyard.containerSettings" (dict "root" .) | nindent 6 }}
      resources: {{- toYaml $runs.resources | nindent 8 }}
      env:
        - { name: HOME, value: /tmp }
        {{- range $name, $value := $runs.env }}
        - { name: {{ quote $name }}, value: {{ toString $value | quote }} }
        {{- end }}
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        - { name: cache, mountPath: {{ include "tofu.cacheDirectory" . | quote }} }
        {{- if $runs.projectedToken }}
        - { name: token, mountPath: /var/run/secrets/nodeyard, readOnly: true }
        {{- end }}
  volumes:
    - { name: tmp, emptyDir: {} }
    {{- if $runs.cacheClaim }}
    - { name: cache, persistentVolumeClaim: { claimName: {{ quote $runs.cacheClaim }} } }
    {{- else }}
    - { name: cache, emptyDir: {} }
    {{- end }}
    {{- with $runs.projectedToken }}
    - name: token
      projected:
        sources: [{ serviceAccountToken: { path: token, audience: {{ quote .audience }} } }]
    {{- end }}
{{- end }}

{{/* The provider keeps its clones under the same path, so it must be in the one folder that it can write to. */}}
{{- define "tofu.cacheDirectory" -}}
{{ .Values.cacheDirectory | default "/tmp/cache" }}
{{- end }}
