# docs/opentofu.md describes every key. What to build is in the NodeProviders.

# The Jobs that run OpenTofu.
runs:
  max: 8
  resources:
    requests: { cpu: 200m, memory: 512Mi }
    limits: { memory: 2Gi }

replicas: 2

image:
  # No image is published. Set this to where you pushed yours.
  registry: ""
  pullPolicy: IfNotPresent

pod:
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
