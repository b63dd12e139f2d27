# docs/shared-nodes.md describes every key. A whole vcluster.yaml can be passed as well.
#
# mode: selector
# nodeSelector: pool=a
# tolerations: ["team=a:NoSchedule"]

# The vCluster. Its name and namespace both default to the release's namespace.
tenant: {}

kubeletProxy:
  enabled: true
  byIP: true

replicas: 2

image:
  # No image is published. Set this to where you pushed yours.
  registry: ""
  pullPolicy: IfNotPresent

# The release's own pods. The resources are for each of the two containers.
pod:
  resources:
    requests: { cpu: 20m, memory: 64Mi }
    limits: { memory: 512Mi }
