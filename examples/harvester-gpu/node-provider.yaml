# For the host.
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata:
  name: hci
spec:
  allowedNamespaces: [gpu-team-machines]
  harvester:
    clusterRef:
      # That of the guest cluster's own VMs, where its cloud provider and CSI driver look.
      namespace: vms
      kubeconfigSecretRef: { name: harvester }
    image: default/ubuntu-24.04
    network: default/vlan10
    # The driver's build and CUDA's images need disk space.
    diskSize: 80Gi
    nodeTypes:
      - name: gpu
        resources: { cpu: 8, memory: 32Gi, nvidia.com/gpu: 1, ephemeral-storage: 70Gi }
        hostSelector: [{ key: gpu.present, operator: In, values: ["true"] }]
        devices: [{ deviceName: nvidia.com/GA102GL_A10, count: 1 }]
