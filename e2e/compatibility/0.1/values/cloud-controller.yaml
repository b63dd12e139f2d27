image: { registry: registry.example }
tenant: { kubeconfigSecret: tenant }
claimNamespace: machines
loadBalancer:
  backEnd: host
  class: example/host
  host: { machineCidrs: [10.20.0.0/24], trustNodes: false, allowedAnnotations: [lb.example/*], maxServices: 5 }
