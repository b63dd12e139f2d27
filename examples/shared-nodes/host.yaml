# For the umbrella chart, once on the host:
#   helm install nodeyard charts/nodeyard -n nodeyard --create-namespace -f host.yaml --set global.nodeyard.image.registry=REGISTRY
sharedNodes: { host: true }
