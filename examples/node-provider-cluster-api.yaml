# VMs on Proxmox, through its provider for Cluster API. docs/cluster-api.md has the Cluster that the namespace needs.
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata:
  name: proxmox
spec:
  clusterAPI:
    clusterRef: { cluster: local, namespace: capi }
    infrastructureMachineTemplate:
      apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: ProxmoxMachineTemplate
      spec:
        template:
          spec:
            sourceNode: pve1
            templateID: 100
            numSockets: 1
            numCores: 2
            memoryMiB: 8192
            network: { networkDevices: [{ name: net0, bridge: vmbr0 }] }
    nodeTypes:
      - { name: small, resources: { cpu: "2", memory: 8Gi } }
      - name: large
        resources: { cpu: "8", memory: 32Gi }
        maxCapacity: 4
        mergeInfrastructureMachineTemplate: { spec: { template: { spec: { numCores: 8, memoryMiB: 32768 } } } }
