apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata: { name: my-cloud }
spec:
  providerID: native
  custom:
    kind: my-cloud
    settings: { api: "https://api.my-cloud.example", regions: [{ name: east, weight: 2 }] }
    nodeTypes:
      - { name: small, resources: { cpu: "2", memory: 2Gi }, cost: 0.02, capacityType: spot, settings: { plan: s-2 } }
---
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata: { name: bcm }
spec:
  bcm:
    endpoint: https://head.example:8081
    serverName: master.cm.cluster
    secretRef: { name: bcm, namespace: nodeyard }
    privateKeySecretRef: { name: login, key: key }
    user: admin
    port: 2222
    reimageTimeout: 90m
    nodeTypes: [{ name: dgx, resources: { cpu: "64", memory: 512Gi }, nodes: [dgx-01, dgx-02] }]
---
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata: { name: cluster-api }
spec:
  clusterAPI:
    clusterRef: { cluster: far, namespace: capi, kubeconfigSecretRef: { name: far, key: value } }
    infrastructureMachineTemplate:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachineTemplate
      metadata: { name: workers }
      spec: { template: { metadata: { labels: { team: a } }, spec: { instanceType: m7i.large } } }
    nodeTypes:
      - name: large-spot
        resources: { cpu: "2", memory: 8Gi }
        capacityType: spot
        mergeInfrastructureMachineTemplate: { spec: { template: { spec: { spotMarketOptions: {} } } } }
