apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata:
  name: my-cloud
spec:
  custom:
    kind: my-cloud
    settings:
      api: https://api.my-cloud.example
    nodeTypes:
      - name: small
        resources: { cpu: 2, memory: 2Gi }
        cost: 0.02
        settings: { plan: s-2 }
