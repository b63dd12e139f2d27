{{- include "cluster.checkValues" . }}
{{- $service := .Values.controlPlane.service }}
{{- $selector := include "cluster.selector" (list . "tenant-control-plane") | fromJson }}
{{- $type := ternary "ClusterIP" "LoadBalancer" (not (empty .Values.controlPlane.endpoint)) -}}
apiVersion: v1
kind: Service
metadata: {{ include "cluster.metadata" (dict "root" . "name" .Release.Name "selector" $selector "section" $service) }}
spec:
  {{- merge (deepCopy ($service.spec | default dict)) (dict "type" $type) | toYaml | nindent 2 }}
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
