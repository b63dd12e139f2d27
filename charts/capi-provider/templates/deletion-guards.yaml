{{- $own := dict "root" . "name" "capi-provider" }}
{{- include "nodeyard.providerGuards" $own }}
{{- with .Values.machineNamespaces }}
{{- /* Each Machine has a bootstrap Secret for as long as it exists. Cluster API's CRDs may not be installed yet. */}}
{{- $guard := dict "role" "machines" "namespaces" . "paramKind" (dict "apiVersion" "v1" "kind" "Secret") }}
{{- $labels := list (dict "key" "nodeyard.dev/claim-namespace" "operator" "Exists") (dict "key" "cluster.x-k8s.io/cluster-name" "operator" "Exists") }}
{{- $_ := set $guard "paramRef" (dict "selector" (dict "matchExpressions" $labels)) }}
{{- $_ := set $guard "cause" "'it still has Machines of capi-provider, such as that of the MachineClaim ' + params.metadata.labels['nodeyard.dev/claim-namespace'] + '/' + params.metadata.labels[?'nodeyard.dev/claim'].orValue('') + ', which would be destroyed with no drain'" }}
{{- include "nodeyard.machineGuard" (merge $guard $own) }}
{{- end }}
