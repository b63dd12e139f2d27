# What a shim and a provider note on a claim, in a format that no numbered folder has yet.
apiVersion: nodeyard.dev/v1alpha1
kind: MachineClaim
metadata:
  namespace: noted
  name: workers-5c1e7a90b3d2
  annotations:
    nodeyard.dev/node-claim: workers-k2x9p
    nodeyard.dev/node-stage: Draining
    nodeyard.dev/node-stage-since: "2025-06-02T10:00:00Z"
    nodeyard.dev/not-ready-since: "2025-06-02T10:05:00Z"
    nodeyard.dev/keep-stopped: "false"
    nodeyard.dev/drain-blockers: '[{"pod":"shop/db-0","reason":"PodDisruptionBudget","budgets":["db"]}]'
    nodeyard.dev/interruption-deadline: "2025-06-02T10:02:00Z"
    nodeyard.dev/provider-id-problem: DuplicateProviderID
    nodeyard.dev/keep-until: "2025-06-02T12:00:00Z"
    nodeyard.dev/machine: >-
      {"id":"7d2f4b1c-90aa-4e63-b1f7-3c5d8e6a2b40","claimUid":"7d2f4b1c-90aa-4e63-b1f7-3c5d8e6a2b40",
      "claimKey":"noted/workers-5c1e7a90b3d2","kind":"kubeVirt",
      "location":{"namespace":"vms","name":"workers-5c1e7a90b3d2"},"cost":0.134}
spec:
  {
    providerRef: vms,
    typeRef: small,
    capacityType: spot,
    nativeProviderID: true,
    tenant: team,
    pool: workers,
    joinSecretRef: { name: workers-5c1e7a90b3d2 },
  }
status:
  providerID: kubevirt://workers-5c1e7a90b3d2
