{{- /* The webhook configurations would stay, and fail every call. An entry that governs no namespace says DoesNotExist. */}}
{{- $guard := dict "root" . "name" .Values.name "role" "webhook" "namespaces" (list .Release.Namespace) }}
{{- $_ := set $guard "paramKind" (dict "apiVersion" "admissionregistration.k8s.io/v1" "kind" "MutatingWebhookConfiguration") }}
{{- $_ := set $guard "paramRef" (dict "name" (include "placement.clusterName" .)) }}
{{- $_ := set $guard "holds" "params.webhooks.exists(w, !w.namespaceSelector.matchExpressions.exists(e, e.key == 'kubernetes.io/metadata.name' && e.operator == 'DoesNotExist'))" }}
{{- $_ := set $guard "cause" "'placement-webhook runs there, and without it no pod could be created in the namespaces that it governs'" }}
{{- $_ := set $guard "fix" (printf "Uninstall the release %s first." .Release.Name) }}
{{- include "nodeyard.deletionGuard" $guard }}
