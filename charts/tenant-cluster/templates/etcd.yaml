{{- include "cluster.checkValues" . }}
{{- $name := printf "%s-etcd" .Release.Name }}
{{- $section := .Values.controlPlane.backingStore.etcd.deploy.statefulSet }}
{{- $count := include "cluster.etcdMembers" . | int }}
{{- $selector := include "cluster.selector" (list . "tenant-etcd") | fromJson }}
{{- $workload := dict "root" . "name" $name "selector" $selector "section" $section "config" (include "cluster.etcdConfig" .) }}
{{- $image := printf "%s/%s:%s" $section.image.registry $section.image.repository (toString $section.image.tag) }}
{{- $peers := list }}
{{- range until $count }}
{{- $member := printf "%s-%d" $name . }}
{{- $peers = append $peers (printf "%s=https://%s:2380" $member $member) }}
# Unlike a headless Service's, its name resolves before the pod exists, and its address outlasts the pod.
apiVersion: v1
kind: Service
metadata: {{- include "nodeyard.metadata" (merge (dict "name" $member) $workload) | nindent 2 }}
spec:
  selector: {{ merge (dict "statefulset.kubernetes.io/pod-name" $member) $selector | toJson }}
  # A member is Ready only once it has found the others.
  publishNotReadyAddresses: true
  ports:
    - { name: client, port: 2379 }
    - { name: peer, port: 2380 }
---
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{ include "cluster.metadata" $workload }}
spec:
  replicas: {{ $count }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata: {{- include "cluster.podMetadata" $workload | nindent 6 }}
    spec:
      {{- include "cluster.podSettings" $workload | nindent 6 }}
      initContainers:
        {{- include "cluster.sidecar" (list $workload "etcd") | nindent 8 }}
            - { name: data, mountPath: /var/lib/etcd }
            - { name: backups, mountPath: /var/lib/backups }
      containers:
        - name: etcd
          {{- include "cluster.program" (list $workload (include "cluster.image" (list . $image))) | nindent 10 }}
          command:
            - etcd
            - --name=$(POD_NAME)
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=https://0.0.0.0:2379
            - --advertise-client-urls=https://$(POD_NAME):2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --initial-advertise-peer-urls=https://$(POD_NAME):2380
            - --initial-cluster={{ join "," $peers }}
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --client-cert-auth
            - --trusted-ca-file=/pki/ca.crt
            - --cert-file=/pki/member.pem
            - --key-file=/pki/member.pem
            - --peer-client-cert-auth
            - --peer-trusted-ca-file=/pki/ca.crt
            - --peer-cert-file=/pki/member.pem
            - --peer-key-file=/pki/member.pem
            # A peer calls from its pod's address, and its certificate names its Service.
            - --peer-skip-client-san-verification
            {{- include "cluster.extraArgs" $section.extraArgs | indent 12 }}
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            # Once the cluster has formed, a member with no data joins it, and never starts another.
            - name: ETCD_INITIAL_CLUSTER_STATE
              valueFrom:
                secretKeyRef: { name: {{ .Release.Name }}-keys, key: etcd-cluster-state, optional: true }
            {{- range $section.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: client, containerPort: 2379 }
            - { name: peer, containerPort: 2380 }
            - { name: metrics, containerPort: 2381 }
          startupProbe:
            httpGet: { path: /livez, port: 2381 }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          readinessProbe:
            httpGet: { path: /readyz, port: 2381 }
            periodSeconds: 2
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /livez, port: 2381 }
            timeoutSeconds: 15
            failureThreshold: 8
          resources: {{ toJson $section.resources }}
          volumeMounts:
            - { name: files, subPath: etcd, mountPath: /pki, readOnly: true }
            - { name: data, mountPath: /var/lib/etcd }
      volumes:
        {{- include "cluster.volumes" . | nindent 8 }}
  volumeClaimTemplates:
    {{- range $volume, $claim := dict "data" $section.persistence.volumeClaim "backups" .Values.backups.volumeClaim }}
    - metadata:
        name: {{ $volume }}
        labels: { nodeyard.dev/tenant-cluster: {{ $.Release.Name | quote }} }
      spec:
        accessModes: {{ $claim.accessModes | default (list "ReadWriteOnce") | toJson }}
        {{- with $claim.storageClass | default $section.persistence.volumeClaim.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ toJson $claim.size }} }
    {{- end }}
---
{{ include "nodeyard.disruptionBudget" $workload }}
