image: { registry: registry.example, tag: "0.1.0", pullPolicy: Always, pullSecrets: [pull] }
replicas: 3
logLevel: debug
pod: { nodeSelector: { role: system }, priorityClassName: high, onKarpenterNodes: true }
metrics: { serviceMonitor: true, alerts: true, labels: { release: prometheus } }
networkPolicy: { enabled: true }
hooks: { upgradeCrds: false, guardUninstall: false }
namespaces: [team-a]
nodeSelector: pool=a
tolerations: ["team=a:NoSchedule"]
onConflict: Override
namespaceAnnotation: true
certificate: { lifetime: 720h, extraNames: [webhook.example] }
