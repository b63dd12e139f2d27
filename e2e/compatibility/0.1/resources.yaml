apiVersion: nodeyard.dev/v1alpha1
kind: PlacementPolicy
metadata: { name: team-a }
spec:
  namespaces: [team-a]
  podSelector: { tier: web }
  vclusterName: team-a
  nodeSelector: pool=a,zone in (x,y)
  tolerations: ["team=a:NoSchedule", { key: gpu, operator: Exists }]
  allowedTolerations: []
  onConflict: Override
  mode: Warn
status:
  {
    phase: Available,
    reason: Enforced,
    message: Enforced.,
    observedGeneration: 1,
    matchingNodes: 2,
    podsOutsidePool: 0,
  }
---
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata: { name: vms }
spec:
  displayName: VMs
  allowedNamespaces: [claims]
  properties: { region: west }
  kubeVirt:
    clusterRef: { namespace: vms, kubeconfigSecretRef: { name: infrastructure } }
    image: https://images.example/node.qcow2
    diskSize: 20Gi
    storageClassName: fast
    nodeTypes:
      - name: small
        resources: { cpu: 2, memory: 4Gi }
        overhead: { kubeReserved: { cpu: 100m } }
        cost: 7
        maxCapacity: 4
        mergeVirtualMachineTemplate: { metadata: { labels: { tier: gold } } }
status:
  phase: Available
  servedBy: elsewhere
  nodeTypes:
    - {
        name: small,
        resources: { cpu: "2", memory: 4Gi },
        templateHash: "0123",
        cost: 7,
        available: 0,
        full: true,
        reason: MaxCapacityReached,
      }
---
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata: { name: hci }
spec:
  harvester:
    clusterRef: { namespace: vms }
    image: default/ubuntu-24.04
    network: default/vlan10
    diskSize: 40Gi
    nodeTypes:
      - name: gpu
        resources: { cpu: "8", memory: 32Gi, nvidia.com/gpu: "1" }
        hostSelector: [{ key: gpu.present, operator: In, values: ["true"] }]
        devices: [{ deviceName: nvidia.com/GA102GL_A10, count: 1 }]
---
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata: { name: gce }
spec:
  terraform:
    nodeEnvironmentTemplate:
      infrastructure: { inline: "# A network." }
    nodeTemplate:
      git: { repository: https://git.example/modules.git, branch: main, subPath: node }
      timeout: 10m
    nodeTypes: [{ name: standard, resources: { cpu: 4, memory: 16Gi }, properties: { zone: "a,b" } }]
status: { servedBy: elsewhere }
---
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata: { name: rack }
spec:
  ssh:
    privateKeySecretRef: { name: login }
    nodeTypes:
      - name: large
        resources: { cpu: 32, memory: 128Gi }
        hosts: [{ name: rack-1, address: 192.0.2.11, hostKey: "SHA256:0000000000000000000000000000000000000000001" }]
---
apiVersion: nodeyard.dev/v1alpha1
kind: MachineClaim
metadata:
  name: workers-7f3a
  namespace: claims
  finalizers: [nodeyard.dev/kubevirt-machine]
  labels: { nodeyard.dev/tenant: team, nodeyard.dev/pool: workers }
  annotations:
    { nodeyard.dev/node-claim: workers-abcde, nodeyard.dev/capacity: '{"cpu":"2","memory":"4Gi","nodes":"1"}' }
spec:
  {
    providerRef: vms,
    typeRef: small,
    tenant: team,
    pool: workers,
    properties: { zone: a },
    joinSecretRef: { name: workers-7f3a },
  }
status:
  phase: Available
  conditions: [{ type: Admitted, status: "True", reason: Admitted, lastTransitionTime: "2026-01-01T00:00:00Z" }]
  addresses: [{ type: InternalIP, address: 192.0.2.20 }]
  power: "On"
  bootId: first
  location: { namespace: vms, name: workers-7f3a }
---
apiVersion: nodeyard.dev/v1alpha1
kind: MachineClass
metadata: { name: workers }
spec: { providerRef: vms }
status: { phase: Available, reason: Ready, revision: "0123" }
