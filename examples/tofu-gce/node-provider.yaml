# Put the two modules into a repository of yours, and your project's ID here.
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata:
  name: gce
spec:
  properties:
    project: my-project
    region: europe-west1
    # Each machine gets one of them. When one is out of stock, the other is tried.
    zone: europe-west1-b,europe-west1-c
  terraform:
    nodeEnvironmentTemplate:
      infrastructure:
        git: { repository: https://git.example/platform/nodeyard.git, subPath: examples/tofu-gce/environment }
    nodeTemplate:
      git: { repository: https://git.example/platform/nodeyard.git, subPath: examples/tofu-gce/node }
      timeout: 10m
    nodeTypes:
      - name: e2-standard-4
        resources: { cpu: 4, memory: 16Gi, ephemeral-storage: 90Gi }
        properties: { instance-type: e2-standard-4 }
      - name: e2-standard-8
        resources: { cpu: 8, memory: 32Gi, ephemeral-storage: 90Gi }
        properties: { instance-type: e2-standard-8 }
