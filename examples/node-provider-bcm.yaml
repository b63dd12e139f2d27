# Two hosts of NVIDIA Base Command Manager. Each is wiped once it is listed here: read docs/bcm.md first.
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata:
  name: dgx
spec:
  bcm:
    endpoint: https://head.example:8081
    secretRef: { name: bcm, namespace: nodeyard }
    nodeTypes: [{ name: dgx, resources: { cpu: "64", memory: 512Gi, nvidia.com/gpu: "8" }, nodes: [dgx-01, dgx-02] }]
