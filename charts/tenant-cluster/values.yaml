# docs/tenant-cluster.md describes these keys. They have vCluster's names, so a vcluster.yaml can be the values.
# docs/reference/values.md also lists those of vCluster's that are refused.
# privateNodes has no default here, because an empty list drains every pool.

controlPlane:
  # host:port, as machines reach the API server. Default: the Service's address.
  endpoint: ""
  proxy:
    extraSANs: []
  service:
    labels: {}
    annotations: {}
    httpsNodePort: 0
    konnectivityNodePort: 0
    # The type is LoadBalancer, or ClusterIP if there is an endpoint.
    spec: {}
  distro:
    k8s:
      # It wins over image.tag.
      version: ""
      image: { tag: v1.34.3 }
      apiServer: { extraArgs: [] }
      controllerManager: { extraArgs: [] }
      scheduler: { extraArgs: [] }
  statefulSet:
    labels: {}
    annotations: {}
    pods: { labels: {}, annotations: {} }
    imagePullPolicy: ""
    hostAliases: []
    highAvailability: { replicas: 1 }
    scheduling:
      { nodeSelector: {}, affinity: {}, tolerations: [], topologySpreadConstraints: [], priorityClassName: "" }
    # The rest is the API server's.
    env: []
    resources:
      requests: { cpu: 200m, memory: 384Mi }
      limits: { memory: 4Gi }
    persistence: { addVolumes: [], addVolumeMounts: [] }
  backingStore:
    etcd:
      deploy:
        statefulSet:
          image: { registry: registry.k8s.io, repository: etcd, tag: 3.6.8-0 }
          labels: {}
          annotations: {}
          pods: { labels: {}, annotations: {} }
          imagePullPolicy: ""
          extraArgs: []
          env: []
          resources:
            requests: { cpu: 20m, memory: 150Mi }
          highAvailability: { replicas: 1 }
          scheduling:
            { nodeSelector: {}, affinity: {}, tolerations: [], topologySpreadConstraints: [], priorityClassName: "" }
          persistence:
            volumeClaim: { size: 5Gi, storageClass: "", accessModes: [ReadWriteOnce] }
  coredns:
    enabled: true
    overwriteConfig: ""
    deployment:
      image: ""
      resources:
        requests: { cpu: 20m, memory: 64Mi }
        limits: { memory: 170Mi }
  advanced:
    defaultImageRegistry: ""
    konnectivity:
      # host:port, as machines reach the tunnel. Default: the API server's host, and the Service's port.
      endpoint: ""
      server: { image: "", extraArgs: [] }
      agent: { image: "", extraArgs: [] }
    cloudControllerManager: { enabled: true }

networking:
  podCIDR: 10.244.0.0/16
  serviceCIDR: 10.96.0.0/12
  advanced: { clusterDomain: cluster.local }

deploy:
  kubeProxy: { enabled: true, image: "", extraArgs: [], config: {} }
  cni:
    flannel: { enabled: true, image: "", initImage: "" }
  localPathProvisioner: { enabled: true, image: "" }

exportKubeConfig:
  context: ""
  server: ""
  additionalSecrets: []

backups:
  # Five cron fields, in UTC. Without it, there is only a backup before each upgrade and restore.
  schedule: ""
  keep: 7
  # Each etcd member has such a volume.
  volumeClaim: { size: 5Gi, storageClass: "" }

# The rest is for nodeyard's own programs, and has the keys of their charts.

loadBalancer: { backEnd: none }

providerNamespaces: [nodeyard]

# Of karpenter-shim, and of cloud-controller.
replicas: 1

image:
  # No image is published. Set this to where you pushed yours.
  registry: ""
  pullPolicy: IfNotPresent
