# docs/cluster-api.md describes every key. What to build is in the NodeProviders.

# The host's namespaces in which Machines may be made. Leave it empty if Cluster API runs in another cluster.
machineNamespaces: []

# The kinds that may be made and deleted there. Narrow it to yours, such as vspheremachines.infrastructure.cluster.x-k8s.io.
infrastructureResources: ["*.infrastructure.cluster.x-k8s.io"]

replicas: 2

image:
  # No image is published. Set this to where you pushed yours.
  registry: ""
  pullPolicy: IfNotPresent

pod:
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
