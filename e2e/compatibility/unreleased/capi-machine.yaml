# What capi-provider stores: a claim's location, and the marks on its Machine.
apiVersion: nodeyard.dev/v1alpha1
kind: MachineClaim
metadata: { namespace: team-machines, name: workers-5c1e7a90b3d2, uid: 7d2f4b1c-90aa-4e63-b1f7-3c5d8e6a2b40 }
spec:
  { providerRef: proxmox, typeRef: small, tenant: team, pool: workers, joinSecretRef: { name: workers-5c1e7a90b3d2 } }
status:
  location:
    {
      namespace: capi,
      name: workers-5c1e7a90b3d2,
      clusterName: nodes,
      group: infrastructure.cluster.x-k8s.io,
      kind: ProxmoxMachine,
    }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  namespace: capi
  name: workers-5c1e7a90b3d2
  labels:
    nodeyard.dev/claim-uid: 7d2f4b1c-90aa-4e63-b1f7-3c5d8e6a2b40
    nodeyard.dev/claim: workers-5c1e7a90b3d2
    nodeyard.dev/claim-namespace: team-machines
    nodeyard.dev/tenant: team
    nodeyard.dev/pool: workers
  annotations: { nodeyard.dev/provider: proxmox, nodeyard.dev/node-type: small }
spec:
  clusterName: nodes
  bootstrap: { dataSecretName: workers-5c1e7a90b3d2-bootstrap-8abcff68106cfed4 }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: ProxmoxMachine, name: workers-5c1e7a90b3d2 }
