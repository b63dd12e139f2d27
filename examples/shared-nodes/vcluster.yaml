# For vCluster's own chart. These values work with its scheduler on or off.
sync:
  fromHost:
    nodes:
      enabled: true
      clearImageStatus: true
      selector: { labels: { pool: a } }
networking:
  advanced:
    proxyKubelets: { byHostname: true, byIP: false }
