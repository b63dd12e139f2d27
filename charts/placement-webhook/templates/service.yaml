apiVersion: v1
kind: Service
metadata: {{- include "placement.metadata" . | nindent 2 }}
spec:
  selector: {{- include "nodeyard.selectorLabels" (dict "root" .) | nindent 4 }}
  ports:
    - { name: https, port: {{ .Values.port }}, targetPort: https }
