image: { registry: registry.example }
vmNamespaces: [vms]
gracePeriod: 5m
