# For the umbrella chart, in a namespace for each tenant. The tenant's name defaults to that namespace.
autoNodes: { tenant: true, cloudController: true }
global:
  nodeyard:
    # What `nodeyard access tenant` prints.
    tenant: { kubeconfigSecret: nodeyard-tenant }
karpenter-shim:
  privateNodes:
    autoNodes:
      - provider: vms
        dynamic: [{ name: workers, limits: { nodes: 3 } }]
