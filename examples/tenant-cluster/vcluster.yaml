# For charts/tenant-cluster. The cluster starts with no nodes, and a pending pod brings one.
privateNodes:
  enabled: true
  autoNodes:
    - provider: cloud # a NodeProvider of the host
      dynamic:
        - name: workers
          limits: { nodes: 5 }
