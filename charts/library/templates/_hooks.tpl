{{/* Helm never upgrades crds/, so this Job does. It runs before the release's own account exists. */}}
{{- define "nodeyard.crdHook" -}}
{{- $names := list }}
{{- with .root.Files }}{{ range $path, $_ := .Glob "crds/*.yaml" }}
{{- $names = append $names (base $path | trimSuffix ".yaml") }}
{{- end }}{{ end }}
{{- if and $names (dig "upgradeCrds" true .root.Values.hooks) }}
{{- $name := include "nodeyard.shortName" (printf "%s-crds" .name) }}
{{- $when := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $account := dict "root" .root "name" $name "annotations" (merge (dict "helm.sh/hook-weight" "-1") $when) }}
{{- $rule := dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "resourceNames" $names "verbs" (list "get" "create" "patch") -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nodeyard.metadata" $account | nindent 2 }}
---
{{ include "nodeyard.grant" (merge (dict "role" "crds" "account" $name "rules" (toYaml (list $rule))) $account) }}
---
{{ include "nodeyard.hookJob" (dict "root" .root "name" $name "account" $name "command" "upgrade-crds" "retries" 2 "annotations" $when) }}
{{- end }}
{{- end }}

{{/* It fails, and so stops the uninstall, while something still needs the service. */}}
{{- define "nodeyard.uninstallHook" -}}
{{- if and .uninstallWeight (dig "guardUninstall" true .root.Values.hooks) }}
{{- $name := include "nodeyard.shortName" (printf "%s-uninstall" .name) }}
{{- $when := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-weight" (toString .uninstallWeight) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{ include "nodeyard.hookJob" (dict "root" .root "name" $name "command" "before-uninstall" "retries" 0 "annotations" $when "workload" .) }}
{{- end }}
{{- end }}

{{- define "nodeyard.hookJob" -}}
apiVersion: batch/v1
kind: Job
metadata: {{- include "nodeyard.metadata" (dict "root" .root "name" .name "annotations" (merge (dict "helm.sh/hook-output-log-policy" "hook-failed") .annotations)) | nindent 2 }}
spec:
  backoffLimit: {{ .retries }}
  activeDeadlineSeconds: 240
  template:
    {{- /* Not the service's own, by which Services and budgets select. */}}
    {{- $labels := dict "app.kubernetes.io/name" "nodeyard-hook" "app.kubernetes.io/part-of" "nodeyard" }}
    metadata: {{- include "nodeyard.podMetadata" (dict "root" .root "labels" $labels) | nindent 6 }}
    spec:
      restartPolicy: Never
      {{- with .workload }}
      {{- include "nodeyard.podAccount" . | nindent 6 }}
      {{- else }}
      serviceAccountName: {{ .account }}
      {{- end }}
      {{- include "nodeyard.podSettings" .root | nindent 6 }}
      containers:
        - name: {{ .command }}
          {{- include "nodeyard.containerSettings" . | nindent 10 }}
          resources: {{- toYaml .root.Values.pod.resources | nindent 12 }}
          args:
            - {{ .command }}
      {{- with .workload }}
            {{- include "nodeyard.args" . | nindent 12 }}
          volumeMounts: {{- include "nodeyard.mounts" . | nindent 12 }}
      volumes: {{- include "nodeyard.volumes" (merge (dict "isHook" true) .) | nindent 8 }}
      {{- end }}
{{- end }}
