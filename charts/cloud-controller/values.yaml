# docs/cloud-controller.md describes every key.

# Without kubeconfigSecret, it serves the cluster that it is installed in.
tenant: {}

loadBalancer:
  backEnd: nginx
  nginx:
    healthPort: 10260
  host: {}

replicas: 2

image:
  # No image is published. Set this to where you pushed yours.
  registry: ""
  pullPolicy: IfNotPresent

pod:
  # A new cluster may have only such nodes until a cloud provider runs.
  tolerations:
    - { key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists }
    - { key: node-role.kubernetes.io/control-plane, operator: Exists }
    - { key: CriticalAddonsOnly, operator: Exists }
  # Also for the NGINX proxies, which carry traffic.
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
