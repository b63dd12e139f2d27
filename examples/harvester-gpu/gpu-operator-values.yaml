# For NVIDIA's gpu-operator chart, 25.10 or later, in the guest cluster.
toolkit:
  env:
    # RKE2 runs a containerd of its own.
    - { name: CONTAINERD_SOCKET, value: /run/k3s/containerd/containerd.sock }
daemonsets:
  tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
node-feature-discovery:
  worker:
    tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
