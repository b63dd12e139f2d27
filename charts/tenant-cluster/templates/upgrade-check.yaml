{{- include "cluster.checkValues" . }}
{{- $when := dict "helm.sh/hook" "pre-upgrade,pre-rollback" "helm.sh/hook-weight" "-2" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" "helm.sh/hook-output-log-policy" "hook-failed" }}
{{- $labels := dict "app.kubernetes.io/name" "nodeyard-hook" "app.kubernetes.io/part-of" "nodeyard" }}
{{- $annotations := dict "nodeyard.dev/config" (include "cluster.controlPlaneConfig" . | trim) -}}
# It stops Helm before anything has changed. Without hooks, the new pod's sidecar makes the same check.
apiVersion: batch/v1
kind: Job
metadata: {{- include "nodeyard.metadata" (dict "root" . "name" (printf "%s-upgrade-check" .Release.Name) "annotations" $when) | nindent 2 }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 240
  template:
    metadata: {{- include "nodeyard.podMetadata" (dict "root" . "labels" $labels "annotations" $annotations) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name | quote }}
      {{- include "nodeyard.podSettings" . | nindent 6 }}
      containers:
        - name: before-upgrade
          {{- include "nodeyard.containerSettings" (dict "root" .) | nindent 10 }}
          args: [control-plane, before-upgrade, --config=/etc/nodeyard/config.yaml]
          resources:
            requests: { cpu: 20m, memory: 80Mi }
            limits: { memory: 256Mi }
          volumeMounts:
            - { name: config, mountPath: /etc/nodeyard, readOnly: true }
      volumes: {{- include "cluster.configVolume" . | nindent 8 }}
