image: { registry: registry.example }
tenant: { name: team-b, kubeconfigSecret: tenant }
claimNamespace: machines
providerNamespaces: [providers]
join: { method: rke2, externalCloudProvider: true }
repair: { after: 45m }
privateNodes:
  autoNodes:
    - provider: vms
      static: [{ name: base, quantity: 2, limits: { nodes: 3 } }]
      dynamic:
        - name: workers
          nodeTypeSelector: [{ property: zone, values: [a, b] }]
          limits: { cpu: 64, memory: 256Gi }
          nodeLabels: { tier: web }
          taints: [{ key: gpu, effect: NoSchedule }]
          disruption: { consolidateAfter: 5m }
          joinTimeout: 30m
          deleteFirst: true
