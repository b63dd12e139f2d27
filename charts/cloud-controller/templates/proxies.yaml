{{- include "nodeyard.inherit" . }}
{{- if eq .Values.loadBalancer.backEnd "nginx" }}
{{- $nginx := .Values.loadBalancer.nginx }}
{{- $controller := include "nodeyard.cloud.name" . }}
{{- $own := dict "root" . "name" (printf "%s-proxy" $controller) }}
{{- $labels := dict "app.kubernetes.io/name" "cloud-proxy" "app.kubernetes.io/instance" .Release.Name }}
{{- $image := include "nodeyard.containerSettings" (dict "root" .) | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nodeyard.metadata" $own | nindent 2 }}
---
{{ include "nodeyard.grant" (merge (dict "role" "plan" "account" $own.name "namespace" .Release.Namespace "rules" (include "cloud.proxyRules" .)) $own) }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "nodeyard.metadata" $own | nindent 2 }}
spec:
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    {{- /* Only what the proxies read, because a restart closes their connections. */}}
    {{- $checksum := pick $nginx "workers" "program" "streamModule" | toJson | sha256sum }}
    metadata: {{- include "nodeyard.podMetadata" (dict "root" . "labels" $labels "annotations" (dict "checksum/values" $checksum)) | nindent 6 }}
    spec:
      serviceAccountName: {{ $own.name }}
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{ operator: Exists }]
      {{- with pick (include "nodeyard.podSettings" . | fromYaml) "enableServiceLinks" "imagePullSecrets" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- if $nginx.nodeSelector }}
      nodeSelector:
        {{- range $key, $value := $nginx.nodeSelector }}
        {{ quote $key }}: {{ toString $value | quote }}
        {{- end }}
      {{- else }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{ matchExpressions: [{ key: karpenter.sh/nodepool, operator: DoesNotExist }] }]
      {{- end }}
      containers:
        - name: proxy
          image: {{ quote $image.image }}
          imagePullPolicy: {{ $image.imagePullPolicy }}
          args: [proxy, --config=/etc/nodeyard/values.yaml, --bind=127.0.0.1, --health-port={{ $nginx.healthPort }}]
          env: [{ name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }]
          readinessProbe:
            httpGet: { host: 127.0.0.1, path: /readyz, port: {{ $nginx.healthPort }} }
          livenessProbe:
            httpGet: { host: 127.0.0.1, path: /healthz, port: {{ $nginx.healthPort }} }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.pod.resources | nindent 12 }}
          securityContext:
            # On a node's own network, only root may bind low ports. NGINX's workers run as nobody.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL], add: [KILL, NET_BIND_SERVICE, SETGID, SETUID] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: values, mountPath: /etc/nodeyard, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: values, secret: { secretName: {{ $controller }} } }
        - { name: tmp, emptyDir: {} }
{{- end }}
