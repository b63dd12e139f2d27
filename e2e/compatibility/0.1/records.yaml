apiVersion: v1
kind: ConfigMap
metadata: { name: karpenter-shim-team-ledger, namespace: team }
data:
  workers-7f3a: '{"account":"workers","resources":{"cpu":"2","memory":"4Gi","nodes":"1"}}'
---
apiVersion: v1
kind: ConfigMap
metadata: { name: karpenter-shim-team-pools, namespace: team, labels: { nodeyard.dev/pool-reports: team } }
data:
  workers: '{"tenant":"team","name":"workers","provider":"vms","claimNamespace":"claims","limits":{"nodes":"3"},"phase":"Available","message":"The pool is ready."}'
---
apiVersion: v1
kind: ConfigMap
metadata: { name: host-192-0-2-11, namespace: nodeyard, labels: { nodeyard.dev/host-state: Lent } }
data:
  host.json: |
    {
      "access": { "name": "rack-1", "address": "192.0.2.11", "port": 22, "user": "root", "provider": "rack", "hostKey": "SHA256:old" },
      "state": "Lent",
      "loan": { "claimUid": "1234", "claimKey": "claims/metal-1", "tenant": "claims", "ownFiles": [] },
      "lastTenant": "claims",
      "newKey": { "key": "SHA256:new", "replaces": "SHA256:old" }
    }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: cloud-controller-team-plan, namespace: team }
data:
  plan.json: '{"targets":["192.0.2.20"],"listeners":[{"uid":"1234","protocol":"TCP","port":80,"nodePort":30080,"sourceRanges":[],"isSticky":false,"usesProxyProtocol":false,"except":[]}]}'
