# docs/installing.md shows both set-ups. Install the host halves once, and a release of the tenant halves for each tenant.

sharedNodes:
  host: false # placement-webhook
  tenant: false # node-syncer and kubelet-proxy

autoNodes:
  host: false # the providers
  tenant: false # karpenter-shim
  cloudController: false # beside the shim

# vm, tofu and metal follow autoNodes.host unless they are set here. capi needs values of its own.
providers: { capi: false }

dashboard: false

global:
  # For every service of this release: image, tenant, claimNamespace, pod, podLabels, metrics, hooks and so on.
  nodeyard:
    image:
      # No image is published. Set this to where you pushed yours.
      registry: ""

# Each service's own values go under its chart's name.
cloud-controller:
  loadBalancer: { backEnd: none }
