# docs/kubevirt.md describes every key. What to build is in the NodeProviders.

# The host's namespaces in which VMs may be made. Leave it empty if all VMs are in other clusters.
vmNamespaces: []

replicas: 2

image:
  # No image is published. Set this to where you pushed yours.
  registry: ""
  pullPolicy: IfNotPresent

pod:
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
