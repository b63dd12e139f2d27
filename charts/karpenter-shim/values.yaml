# docs/auto-nodes.md describes every key. privateNodes has no default here, because an empty list drains every pool.

# The name defaults to the release's namespace. Set kubeconfigSecret, or isHost.
tenant: {}

# The namespaces of the providers, which may read this tenant's join Secrets.
providerNamespaces: [nodeyard]

replicas: 2

image:
  # No image is published. Set this to where you pushed yours.
  registry: ""
  pullPolicy: IfNotPresent

# Karpenter runs in the same container.
pod:
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 1Gi }
