{{ include "nodeyard.deployment" (dict "root" . "name" "vm-provider" "config" .Values) }}
