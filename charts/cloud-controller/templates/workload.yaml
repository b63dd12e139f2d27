{{- include "nodeyard.inherit" . }}
{{- $backEnd := .Values.loadBalancer.backEnd }}
{{- $secret := .Values.tenant.kubeconfigSecret }}
{{- if and $secret (eq $backEnd "nginx") }}
{{- fail "loadBalancer.backEnd: nginx runs on the nodes of the cluster that this chart is installed in. Install it in the tenant for that, and here set host or none." }}
{{- end }}
{{- if and (not $secret) (eq $backEnd "host") }}
{{- fail "tenant.kubeconfigSecret: is missing, and the host back end serves another cluster. Name a Secret that has its kubeconfig under the key config." }}
{{- end }}
{{- $config := deepCopy .Values }}
{{- with include "cloud.claimNamespace" . }}
{{- $_ := set $config "claimNamespace" . }}
{{- end }}
{{ include "nodeyard.workload" (dict "root" . "name" (include "cloud.name" .) "config" $config "kubeconfigSecret" $secret "uninstallWeight" 1) }}
