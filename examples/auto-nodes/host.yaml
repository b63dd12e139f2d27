# For the umbrella chart, once on the host:
#   helm install nodeyard charts/nodeyard -n nodeyard --create-namespace -f host.yaml --set global.nodeyard.image.registry=REGISTRY
autoNodes: { host: true }
providers: { tofu: false, metal: false }
vm-provider:
  vmNamespaces: [vms]
