{{- include "nodeyard.inherit" . }}
{{- $secret := .Values.tenant.kubeconfigSecret }}
{{- if and $secret .Values.tenant.isHost }}
{{- fail "tenant.isHost: cannot be set together with tenant.kubeconfigSecret. Keep one." }}
{{- else if not (or $secret .Values.tenant.isHost) }}
{{- fail "tenant.kubeconfigSecret: is missing. Name a Secret that has the tenant's kubeconfig under the key config, or set tenant.isHost to give this cluster the nodes." }}
{{- end }}
{{- $config := set (deepCopy .Values) "claimNamespace" (include "nodeyard.claimNamespace" .) }}
{{ include "nodeyard.workload" (dict "root" . "name" (include "shim.name" .) "config" $config "kubeconfigSecret" $secret "uninstallWeight" 1 "alerts" "shim.alerts") }}
