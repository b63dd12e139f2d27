image: { registry: registry.example }
tenant: { name: team-a, namespace: team-a, kubeconfigSecret: vc-team-a }
mode: selector-and-used
nodeSelector: { pool: a }
gracePeriod: 30s
subtractOtherPods: true
copy: { labels: { deny: [secret.example/*] }, images: true, hostAddress: true }
kubeletProxy: { byIP: false, nodeTotals: false, upstream: APIServer }
