image: { registry: registry.example }
checkInterval: 5m
