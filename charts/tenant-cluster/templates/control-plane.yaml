{{- include "cluster.checkValues" . }}
{{- $name := .Release.Name }}
{{- $section := .Values.controlPlane.statefulSet }}
{{- $k8s := .Values.controlPlane.distro.k8s }}
{{- $networking := .Values.networking }}
{{- $version := include "cluster.version" . }}
{{- $selector := include "cluster.selector" (list . "tenant-control-plane") | fromJson }}
{{- $workload := dict "root" . "name" $name "selector" $selector "section" $section "config" (include "cluster.controlPlaneConfig" .) }}
{{- $images := dict }}
{{- range list "kube-apiserver" "kube-controller-manager" "kube-scheduler" }}
{{- $_ := set $images . (include "cluster.image" (list $ (printf "registry.k8s.io/%s:%s" . $version))) }}
{{- end }}
{{- $tunnel := .Values.controlPlane.advanced.konnectivity.server }}
{{- $tunnelImage := printf "registry.k8s.io/kas-network-proxy/proxy-server:%s" (include "cluster.konnectivityTag" .) }}
{{- $members := list }}
{{- range until (include "cluster.etcdMembers" . | int) }}
{{- $members = append $members (printf "https://%s-etcd-%d:2379" $name .) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "cluster.metadata" $workload }}
spec:
  replicas: {{ $section.highAvailability.replicas }}
  strategy:
    # A pod whose sidecar refuses its version never becomes Ready, so the old ones stay.
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata: {{- include "cluster.podMetadata" $workload | nindent 6 }}
    spec:
      {{- include "cluster.podSettings" $workload | nindent 6 }}
      initContainers:
        {{- include "cluster.sidecar" (list $workload "control-plane") | nindent 8 }}
      containers:
        - name: kube-apiserver
          {{- include "cluster.program" (list $workload (get $images "kube-apiserver")) | nindent 10 }}
          command:
            - kube-apiserver
            - --secure-port=8443
            - --tls-cert-file=/pki/server.pem
            - --tls-private-key-file=/pki/server.pem
            - --client-ca-file=/pki/ca.crt
            - --etcd-servers={{ join "," $members }}
            - --etcd-cafile=/pki/etcd-ca.crt
            - --etcd-certfile=/pki/etcd-client.pem
            - --etcd-keyfile=/pki/etcd-client.pem
            - --egress-selector-config-file=/pki/egress-selector.json
            - --kubelet-client-certificate=/pki/kubelet-client.pem
            - --kubelet-client-key=/pki/kubelet-client.pem
            - --kubelet-preferred-address-types=InternalIP,ExternalIP,InternalDNS,ExternalDNS,Hostname
            - --requestheader-client-ca-file=/pki/front-proxy-ca.crt
            - --requestheader-allowed-names=front-proxy-client
            - --requestheader-username-headers=X-Remote-User
            - --requestheader-group-headers=X-Remote-Group
            - --requestheader-extra-headers-prefix=X-Remote-Extra-
            - --proxy-client-cert-file=/pki/front-proxy-client.pem
            - --proxy-client-key-file=/pki/front-proxy-client.pem
            - --service-account-issuer=https://kubernetes.default.svc.{{ $networking.advanced.clusterDomain }}
            - --service-account-key-file=/pki/sa.key
            - --service-account-signing-key-file=/pki/sa.key
            - --service-cluster-ip-range={{ $networking.serviceCIDR }}
            # The sidecar writes the endpoints of the Service kubernetes, because machines do not reach this pod.
            - --endpoint-reconciler-type=none
            - --authorization-mode=Node,RBAC
            - --enable-admission-plugins=NodeRestriction
            - --enable-bootstrap-token-auth
            - --allow-privileged
            - --profiling=false
            # Clients keep coming for a moment after the pod has left its Service.
            - --shutdown-delay-duration=5s
            - --shutdown-watch-termination-grace-period=5s
            {{- include "cluster.extraArgs" $k8s.apiServer.extraArgs | indent 12 }}
          {{- with $section.env }}
          env: {{ toJson . }}
          {{- end }}
          ports: [{ name: https, containerPort: 8443 }]
          startupProbe:
            httpGet: { scheme: HTTPS, path: "/livez?exclude=etcd", port: 8443 }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: { scheme: HTTPS, path: /readyz, port: 8443 }
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 5
          livenessProbe:
            # A restart does not help while etcd is down.
            httpGet: { scheme: HTTPS, path: "/livez?exclude=etcd", port: 8443 }
            timeoutSeconds: 15
            failureThreshold: 8
          resources: {{ toJson $section.resources }}
          volumeMounts:
            - { name: files, subPath: kube-apiserver, mountPath: /pki, readOnly: true }
            - { name: tunnel, mountPath: /run/konnectivity }
            {{- range $section.persistence.addVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
        - name: konnectivity-server
          {{- include "cluster.program" (list $workload (include "cluster.image" (list . $tunnelImage $tunnel.image))) | nindent 10 }}
          command:
            - /proxy-server
            - --mode=grpc
            - --uds-name=/run/konnectivity/server.sock
            - --delete-existing-uds-file
            - --server-port=0
            - --agent-port=8132
            - --health-port=8134
            - --admin-port=8133
            - --cluster-cert=/pki/server.pem
            - --cluster-key=/pki/server.pem
            - --kubeconfig=/pki/kubeconfig
            # Every agent looks for new servers every 3 s, and each look is a TokenReview.
            - --kubeconfig-qps=200
            - --kubeconfig-burst=400
            - --agent-namespace=kube-system
            - --agent-service-account=konnectivity-agent
            - --authentication-audience=system:konnectivity-server
            - --server-count={{ $section.highAvailability.replicas }}
            # A kubelet is called through its own node's agent, so a broken node fails no call to another.
            - --proxy-strategies=destHost,default
            # Under the idle timeouts of load balancers. It also drops the agent of a machine that lost power.
            - --keepalive-time=30s
            {{- include "cluster.extraArgs" $tunnel.extraArgs | indent 12 }}
          ports: [{ name: konnectivity, containerPort: 8132 }]
          livenessProbe:
            # Its /readyz fails while there is no node, and then none could join.
            httpGet: { path: /healthz, port: 8134 }
            timeoutSeconds: 15
            failureThreshold: 8
          lifecycle:
            # It serves the API server's last requests.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 10m, memory: 32Mi }
            limits: { memory: 512Mi }
          volumeMounts:
            - { name: files, subPath: konnectivity-server, mountPath: /pki, readOnly: true }
            - { name: tunnel, mountPath: /run/konnectivity }
        - name: kube-controller-manager
          {{- include "cluster.program" (list $workload (get $images "kube-controller-manager")) | nindent 10 }}
          command:
            - kube-controller-manager
            - --kubeconfig=/pki/kubeconfig
            - --secure-port=0
            - --leader-elect-retry-period=1s
            - --controllers=*,bootstrapsigner,tokencleaner
            - --use-service-account-credentials
            - --root-ca-file=/pki/ca.crt
            - --cluster-signing-cert-file=/pki/ca.crt
            - --cluster-signing-key-file=/pki/ca.key
            - --service-account-private-key-file=/pki/sa.key
            - --allocate-node-cidrs
            - --cluster-cidr={{ $networking.podCIDR }}
            - --service-cluster-ip-range={{ $networking.serviceCIDR }}
            # It insists on a folder, and cannot make one.
            - --flex-volume-plugin-dir=/pki
            {{- include "cluster.extraArgs" $k8s.controllerManager.extraArgs | indent 12 }}
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: files, subPath: kube-controller-manager, mountPath: /pki, readOnly: true }
        - name: kube-scheduler
          {{- include "cluster.program" (list $workload (get $images "kube-scheduler")) | nindent 10 }}
          command:
            - kube-scheduler
            {{- /* With a config file, the scheduler would ignore these flags of the user's. */}}
            {{- if regexMatch "(^| )--(kubeconfig|kube[-_]api[-_]|(contention[-_])?profiling)" (join " " $k8s.scheduler.extraArgs) }}
            - --kubeconfig=/pki/kubeconfig
            {{- else }}
            - --config=/pki/config.json
            {{- end }}
            - --secure-port=0
            {{- include "cluster.extraArgs" $k8s.scheduler.extraArgs | indent 12 }}
          resources:
            requests: { cpu: 20m, memory: 64Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: files, subPath: kube-scheduler, mountPath: /pki, readOnly: true }
      volumes:
        {{- include "cluster.volumes" . | nindent 8 }}
        - { name: tunnel, emptyDir: { medium: Memory, sizeLimit: 1Mi } }
        {{- range $section.persistence.addVolumes }}
        - {{ toJson . }}
        {{- end }}
---
{{ include "nodeyard.disruptionBudget" $workload }}
