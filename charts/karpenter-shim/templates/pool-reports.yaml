{{- include "nodeyard.inherit" . }}
# The shim fills it for `nodeyard status`. It is made here so that it goes with the release.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodeyard.metadata" (dict "root" . "name" (printf "%s-pools" (include "shim.name" .))) | nindent 2 }}
