{{- $secret := required "tenant.kubeconfigSecret: is missing. Name a Secret that has the tenant's kubeconfig under the key config." .Values.tenant.kubeconfigSecret }}
{{- $config := set (deepCopy .Values) "claimNamespace" (include "shim.claimNamespace" .) -}}
{{ include "nodeyard.deployment" (dict "root" . "name" (include "shim.name" .) "config" $config "kubeconfigSecret" $secret) }}
