{{ include "nodeyard.deployment" (dict "root" . "name" "metal-provider" "config" .Values) }}
