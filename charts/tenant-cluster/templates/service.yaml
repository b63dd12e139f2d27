{{- include "cluster.checkValues" . }}
{{- $service := .Values.controlPlane.service }}
{{- $selector := include "cluster.selector" (list . "tenant-control-plane") | fromJson -}}
apiVersion: v1
kind: Service
metadata: {{ include "cluster.metadata" (dict "root" . "name" .Release.Name "selector" $selector "section" $service) }}
spec:
  {{- set (omit $service.spec "ports" "selector") "type" (include "cluster.serviceType" .) | toYaml | nindent 2 }}
  selector: {{ toJson $selector }}
  ports:
    - name: https
      port: 443
      targetPort: 8443
      {{- with $service.httpsNodePort }}
      nodePort: {{ . }}
      {{- end }}
    - name: konnectivity
      port: 8132
      {{- with $service.konnectivityNodePort }}
      nodePort: {{ . }}
      {{- end }}
