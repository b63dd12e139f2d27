# For the karpenter-shim chart, on the host.
tenant: { name: gpu-team, kubeconfigSecret: guest }
join:
  # Machines join at port 9345 of a server, whose address comes from the guest cluster itself.
  method: rke2
  # For a guest with Harvester's cloud provider.
  externalCloudProvider: true
privateNodes:
  autoNodes:
    - provider: hci
      dynamic:
        - name: gpu
          limits: { nodes: 1 }
          # Only pods that ask for a GPU node get one.
          taints: [{ key: nvidia.com/gpu, value: present, effect: NoSchedule }]
          # The GPU Operator builds the driver on each new node.
          initTimeout: 40m
          # With one GPU, the old node must go before its successor can start.
          deleteFirst: true
          disruption: { consolidationPolicy: WhenEmpty, consolidateAfter: 30m }
# Installing the driver restarts containerd, so a new node may be not Ready for a while.
repair: { after: 45m }
