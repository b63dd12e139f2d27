{{- $own := dict "root" . "name" "vm-provider" }}
{{- include "nodeyard.providerGuards" $own }}
{{- with .Values.vmNamespaces }}
{{- /* Each VM has a cloud-init Secret for as long as it exists. The API server has those in a cache already, and VMs not. */}}
{{- $guard := dict "role" "vms" "namespaces" . "paramKind" (dict "apiVersion" "v1" "kind" "Secret") }}
{{- $_ := set $guard "paramRef" (dict "selector" (dict "matchExpressions" (list (dict "key" "nodeyard.dev/claim-namespace" "operator" "Exists")))) }}
{{- $_ := set $guard "cause" "'it still has VMs of vm-provider, such as that of the MachineClaim ' + params.metadata.labels['nodeyard.dev/claim-namespace'] + '/' + params.metadata.labels[?'nodeyard.dev/claim'].orValue('') + ', which would be destroyed with no drain'" }}
{{- include "nodeyard.machineGuard" (merge $guard $own) }}
{{- end }}
