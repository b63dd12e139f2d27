autoNodes: { host: true, tenant: true, cloudController: true }
providers: { metal: false }
dashboard: true
global:
  nodeyard: { image: { registry: registry.example }, tenant: { isHost: true }, claimNamespace: machines }
vm-provider: { vmNamespaces: [vms] }
