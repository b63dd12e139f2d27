# As tofu-provider and OpenTofu stored them for one machine and its network. A destroy removes a file in the folder CLOUD.
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata:
  name: cloud
spec:
  properties:
    terraform.vcluster.com/credentials: account
  terraform:
    nodeEnvironmentTemplate:
      infrastructure:
        inline: |
          resource "terraform_data" "network" {
            provisioner "local-exec" {
              when    = destroy
              command = "rm \"$CLOUD/network\""
            }
          }
    nodeTemplate:
      inline: |
        resource "terraform_data" "machine" {
          provisioner "local-exec" {
            when    = destroy
            command = "rm \"$CLOUD/machine\""
          }
        }
    nodeTypes:
      - name: t
        resources:
          cpu: 1
          memory: 1Gi
status:
  conditions:
    - lastTransitionTime: "2026-12-25T15:35:51Z"
      message: 1 of 1 node types can be built.
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
  message: 1 of 1 node types can be built.
  nodeTypes:
    - cost: 12
      name: t
      properties:
        terraform.vcluster.com/credentials: account
      resources:
        cpu: 1
        memory: 1Gi
      templateHash: 1ff8e99e76648ac8
  observedGeneration: 1
  phase: Available
  reason: Ready
  servedBy: nodeyard
---
apiVersion: v1
kind: Secret
metadata:
  name: machine-1
  namespace: claims
data:
  script: dHJ1ZQ==
  userdata: I2Nsb3VkLWNvbmZpZwo=
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: tfstate-default-tofu-infrastructure-d997f5597fd32347
  namespace: nodeyard
  labels:
    app.kubernetes.io/managed-by: terraform
    tfstate: "true"
    tfstateSecretSuffix: tofu-infrastructure-d997f5597fd32347
    tfstateWorkspace: default
  annotations:
    encoding: gzip
data:
  tfstate: H4sIAAAAAAAA/0yQ3a6jIBzE7/cx5hp6RI8e5VV6jEH54yFVMHx0szG++8Zu2u4d/MIMM7PjTiFa7yA/GRKFoIwP6/CiEBchLjUYIgWrFsiSYbGO1EyQKI0umrIZ+WdVtbwUgjjVTctNZwqt6q9GaQEGn9OWU4TcD4ZA0ecwUYS87li9Po1W5dRMGgzpz3aCdxatkgKDU+vJHaXfPtzAsAV/t5oC5Ot4/X7rLtZ/jNkuybqPF/xGDwbrYlLumSBOP7Sqd+WCQaUU7JjT+WKH1ZD4El1RtqPhQnQTL2pd8aotDFemM12tp2Icy4f1lhOky8vyrP28pWDnmUIcAm2LmugfP85lXbTJ3mn4/99rf/RHzzD90HQbAsW8nAs+NL/+BgAA//9v5d2puAEAAA==
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: tfstate-default-tofu-machine-1-e608da7dfe2ad7f7
  namespace: nodeyard
  labels:
    app.kubernetes.io/managed-by: terraform
    tfstate: "true"
    tfstateSecretSuffix: tofu-machine-1-e608da7dfe2ad7f7
    tfstateWorkspace: default
  annotations:
    encoding: gzip
data:
  tfstate: H4sIAAAAAAAA/0yQXY6jMBCE3/cY9WxnxiEhg6+SQahtN8RaMMg/kVaIu6+YKMm82Z+6q6tqxZ1j8nOAPglkjpH6OU7di0IdlDqcIZA4ehqhjwKjD0wDQ8NezrYhW0tbmaOszZlkc2GWX8fqVClTs1EKAnPJS8kJet0EIqe5RMsJ+rpimt0uNFGggR0E8r9lB28vjjJBIND0GLQ3HxgCS5zv3nGEfj2v3++9g58/TPFj9uHjBb/RQsCHlCk8HSR744nekT8FKOfoTcn7xArvoNH0ly86VSRVT2dZfTonbWOdVKqpTU+mMg39SC8lQ4cyjs/Yz1+Ofhg4pi7yMpLlB9/2ZkPy2d+5+3332m7t1grYG9u/XeRUxr3Bn50//wMAAP//cR6LU7gBAAA=
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: tofu-infrastructure-d997f5597fd32347
  namespace: nodeyard
  labels:
    nodeyard.dev/tofu-environment: d997f5597fd32347
    nodeyard.dev/tofu-stage: infrastructure
data:
  applied: eyJydW4iOjEsImF0IjoiMjAyNi0xMi0yNVQxNTozNTo1Mi43OTJaIiwiZmFpbHVyZXMiOjB9
  environment: eyJvYmplY3QiOnsibWV0YWRhdGEiOnsibmFtZXNwYWNlIjoiY2xhaW1zIiwibmFtZSI6InRlYW0uY2xvdWQifSwic3BlYyI6eyJwcm9wZXJ0aWVzIjp7Im5vZGUua3ViZXJuZXRlcy5pby9pbnN0YW5jZS10eXBlIjoidCIsInRlcnJhZm9ybS52Y2x1c3Rlci5jb20vY3JlZGVudGlhbHMiOiJhY2NvdW50IiwidmNsdXN0ZXIuY29tL25vZGUtdHlwZSI6InQifSwicHJvdmlkZXJSZWYiOiJjbG91ZCIsInRlbmFudCI6InRlYW0iLCJ2Q2x1c3RlclJlZiI6InRlYW0ifX0sIm91dHB1dHMiOnt9fQ==
  inputs: eyJpbmxpbmUiOiJyZXNvdXJjZSBcInRlcnJhZm9ybV9kYXRhXCIgXCJuZXR3b3JrXCIge1xuICBwcm92aXNpb25lciBcImxvY2FsLWV4ZWNcIiB7XG4gICAgd2hlbiAgICA9IGRlc3Ryb3lcbiAgICBjb21tYW5kID0gXCJybSBcXFwiJENMT1VEL25ldHdvcmtcXFwiXCJcbiAgfVxufVxuIiwidGltZW91dE1zIjozNjAwMDAwLCJ2Y2x1c3RlciI6eyJuYW1lIjoidGVhbSIsIm5hbWVzcGFjZSI6ImNsYWltcyIsImluc3RhbmNlIjp7Im1ldGFkYXRhIjp7Im5hbWUiOiJ0ZWFtIiwibmFtZXNwYWNlIjoiY2xhaW1zIn19LCJub2RlUHJvdmlkZXIiOnsibWV0YWRhdGEiOnsibmFtZSI6ImNsb3VkIn19LCJwcm9wZXJ0aWVzIjp7InZjbHVzdGVyLmNvbS9jY20tZW5hYmxlZCI6ImZhbHNlIiwibm9kZS5rdWJlcm5ldGVzLmlvL2luc3RhbmNlLXR5cGUiOiJ0IiwidGVycmFmb3JtLnZjbHVzdGVyLmNvbS9jcmVkZW50aWFscyI6ImFjY291bnQiLCJ2Y2x1c3Rlci5jb20vbm9kZS10eXBlIjoidCJ9LCJyZXF1aXJlbWVudHMiOnsidmNsdXN0ZXIuY29tL2NjbS1lbmFibGVkIjoiZmFsc2UiLCJub2RlLmt1YmVybmV0ZXMuaW8vaW5zdGFuY2UtdHlwZSI6InQiLCJ0ZXJyYWZvcm0udmNsdXN0ZXIuY29tL2NyZWRlbnRpYWxzIjoiYWNjb3VudCIsInZjbHVzdGVyLmNvbS9ub2RlLXR5cGUiOiJ0In19LCJwcm92aWRlciI6ImNsb3VkIiwiY3JlZGVudGlhbHMiOlsiYWNjb3VudCJdLCJ3b3Jrc3BhY2UiOiJ0ZWFtLmNsb3VkLmNsYWltcy5lbnYifQ==
  journal: eyJoYXNBcHBsaWVkIjp0cnVlLCJtYXlIb2xkTG9jayI6ZmFsc2UsImlzRGlydHkiOmZhbHNlLCJpbnRlcnJ1cHRlZCI6W119
  order: eyJydW4iOjEsImdvYWwiOiJhcHBseSJ9
  outputs: e30=
  subject: eyJzdGFnZSI6ImluZnJhc3RydWN0dXJlIiwib3duZXIiOiJjbGFpbXMvdGVhbS5jbG91ZCIsInJldmlzaW9uIjoiOWJhMDA2MGIyNTllNjc4ZiJ9
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: tofu-machine-1-e608da7dfe2ad7f7
  namespace: nodeyard
  labels:
    nodeyard.dev/tofu-environment: d997f5597fd32347
    nodeyard.dev/tofu-stage: node
data:
  applied: eyJydW4iOjEsImF0IjoiMjAyNi0xMi0yNVQxNTozNTo1My42MDdaIiwiZmFpbHVyZXMiOjAsImlzVHJhY2tlZCI6dHJ1ZX0=
  environment: eyJvYmplY3QiOnsibWV0YWRhdGEiOnsibmFtZXNwYWNlIjoiY2xhaW1zIiwibmFtZSI6InRlYW0uY2xvdWQifSwic3BlYyI6eyJwcm9wZXJ0aWVzIjp7Im5vZGUua3ViZXJuZXRlcy5pby9pbnN0YW5jZS10eXBlIjoidCIsInRlcnJhZm9ybS52Y2x1c3Rlci5jb20vY3JlZGVudGlhbHMiOiJhY2NvdW50IiwidmNsdXN0ZXIuY29tL25vZGUtdHlwZSI6InQifSwicHJvdmlkZXJSZWYiOiJjbG91ZCIsInRlbmFudCI6InRlYW0iLCJ2Q2x1c3RlclJlZiI6InRlYW0ifX0sIm91dHB1dHMiOnt9fQ==
  inputs: eyJpbmxpbmUiOiJyZXNvdXJjZSBcInRlcnJhZm9ybV9kYXRhXCIgXCJtYWNoaW5lXCIge1xuICBwcm92aXNpb25lciBcImxvY2FsLWV4ZWNcIiB7XG4gICAgd2hlbiAgICA9IGRlc3Ryb3lcbiAgICBjb21tYW5kID0gXCJybSBcXFwiJENMT1VEL21hY2hpbmVcXFwiXCJcbiAgfVxufVxuIiwidGltZW91dE1zIjozNjAwMDAwLCJ2Y2x1c3RlciI6eyJuYW1lIjoidGVhbSIsIm5hbWVzcGFjZSI6ImNsYWltcyIsImluc3RhbmNlIjp7Im1ldGFkYXRhIjp7Im5hbWUiOiJ0ZWFtIiwibmFtZXNwYWNlIjoiY2xhaW1zIn19LCJub2RlUHJvdmlkZXIiOnsibWV0YWRhdGEiOnsibmFtZSI6ImNsb3VkIn19LCJwcm9wZXJ0aWVzIjp7InZjbHVzdGVyLmNvbS9jY20tZW5hYmxlZCI6ImZhbHNlIiwidmNsdXN0ZXIuY29tL25vZGUtdHlwZSI6InQiLCJub2RlLmt1YmVybmV0ZXMuaW8vaW5zdGFuY2UtdHlwZSI6InQiLCJ0ZXJyYWZvcm0udmNsdXN0ZXIuY29tL2NyZWRlbnRpYWxzIjoiYWNjb3VudCJ9LCJyZXF1aXJlbWVudHMiOnsidmNsdXN0ZXIuY29tL2NjbS1lbmFibGVkIjoiZmFsc2UiLCJ2Y2x1c3Rlci5jb20vbm9kZS10eXBlIjoidCIsIm5vZGUua3ViZXJuZXRlcy5pby9pbnN0YW5jZS10eXBlIjoidCIsInRlcnJhZm9ybS52Y2x1c3Rlci5jb20vY3JlZGVudGlhbHMiOiJhY2NvdW50In0sInVzZXJEYXRhIjoiI2Nsb3VkLWNvbmZpZ1xuIiwibm9kZUNsYWltIjp7Im1ldGFkYXRhIjp7Im5hbWVzcGFjZSI6ImNsYWltcyIsIm5hbWUiOiJtYWNoaW5lLTEiLCJ1aWQiOiJjMzg3N2JkYy1hYjRlLTQ0ZjYtYWMyZS1kZDkxZjg2ZTRiYjkifSwic3BlYyI6eyJqb2luU2VjcmV0UmVmIjp7Im5hbWUiOiJtYWNoaW5lLTEifSwicG9vbCI6ImNsb3VkIiwicHJvdmlkZXJSZWYiOiJjbG91ZCIsInRlbmFudCI6InRlYW0iLCJ0eXBlUmVmIjoidCIsInByb3BlcnRpZXMiOnsidmNsdXN0ZXIuY29tL25vZGUtdHlwZSI6InQiLCJub2RlLmt1YmVybmV0ZXMuaW8vaW5zdGFuY2UtdHlwZSI6InQiLCJ0ZXJyYWZvcm0udmNsdXN0ZXIuY29tL2NyZWRlbnRpYWxzIjoiYWNjb3VudCJ9LCJ2Q2x1c3RlclJlZiI6InRlYW0ifX0sIm5vZGVUeXBlIjp7Im1ldGFkYXRhIjp7Im5hbWUiOiJ0In0sInNwZWMiOnsicHJvdmlkZXJSZWYiOiJjbG91ZCIsInJlc291cmNlcyI6eyJwb2RzIjoiMTEwIiwiY3B1IjoiMSIsIm1lbW9yeSI6IjFHaSJ9LCJwcm9wZXJ0aWVzIjp7InZjbHVzdGVyLmNvbS9ub2RlLXR5cGUiOiJ0Iiwibm9kZS5rdWJlcm5ldGVzLmlvL2luc3RhbmNlLXR5cGUiOiJ0IiwidGVycmFmb3JtLnZjbHVzdGVyLmNvbS9jcmVkZW50aWFscyI6ImFjY291bnQifX19fSwicHJvdmlkZXIiOiJjbG91ZCIsImNyZWRlbnRpYWxzIjpbImFjY291bnQiXSwid29ya3NwYWNlIjoibWFjaGluZS0xLmNsYWltcy5ub2RlIn0=
  journal: eyJoYXNBcHBsaWVkIjp0cnVlLCJtYXlIb2xkTG9jayI6ZmFsc2UsImlzRGlydHkiOmZhbHNlLCJpbnRlcnJ1cHRlZCI6W119
  order: eyJydW4iOjEsImdvYWwiOiJhcHBseSJ9
  subject: eyJzdGFnZSI6Im5vZGUiLCJvd25lciI6ImNsYWltcy9tYWNoaW5lLTEiLCJlbnZpcm9ubWVudCI6eyJtZXRhZGF0YSI6eyJuYW1lc3BhY2UiOiJjbGFpbXMiLCJuYW1lIjoidGVhbS5jbG91ZCJ9LCJzcGVjIjp7InByb3ZpZGVyUmVmIjoiY2xvdWQiLCJ0ZW5hbnQiOiJ0ZWFtIiwicHJvcGVydGllcyI6eyJ2Y2x1c3Rlci5jb20vbm9kZS10eXBlIjoidCIsIm5vZGUua3ViZXJuZXRlcy5pby9pbnN0YW5jZS10eXBlIjoidCIsInRlcnJhZm9ybS52Y2x1c3Rlci5jb20vY3JlZGVudGlhbHMiOiJhY2NvdW50In19fSwicmV2aXNpb24iOiI4NWY2NzFlMjZiM2E1YzZlIn0=
type: Opaque
---
apiVersion: nodeyard.dev/v1alpha1
kind: NodeEnvironment
metadata:
  finalizers:
    - nodeyard.dev/environment
  labels:
    nodeyard.dev/install: nodeyard
  name: team.cloud
  namespace: claims
spec:
  properties:
    node.kubernetes.io/instance-type: t
    terraform.vcluster.com/credentials: account
    vcluster.com/node-type: t
  providerRef: cloud
  tenant: team
status:
  conditions:
    - lastTransitionTime: "2026-12-25T15:35:52Z"
      message: ""
      observedGeneration: 1
      reason: Applied
      status: "True"
      type: Provisioned
    - lastTransitionTime: "2026-12-25T15:35:52Z"
      message: Machines can be built in it.
      observedGeneration: 1
      reason: Applied
      status: "True"
      type: Ready
  message: Machines can be built in it.
  observedGeneration: 1
  phase: Available
  reason: Applied
---
apiVersion: nodeyard.dev/v1alpha1
kind: MachineClaim
metadata:
  finalizers:
    - nodeyard.dev/terraform-machine
  name: machine-1
  namespace: claims
spec:
  joinSecretRef:
    name: machine-1
  pool: cloud
  providerRef: cloud
  tenant: team
  typeRef: t
status:
  conditions:
    - lastTransitionTime: "2026-12-25T15:35:51Z"
      message: ""
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-25T15:35:53Z"
      message: OpenTofu has applied the stack tofu-machine-1-e608da7dfe2ad7f7.
      observedGeneration: 1
      reason: Applied
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-25T15:35:51Z"
      message: ""
      observedGeneration: 1
      reason: Built
      status: "True"
      type: Provisioned
  location:
    namespace: nodeyard
    stack: tofu-machine-1-e608da7dfe2ad7f7
  message: OpenTofu has applied the stack tofu-machine-1-e608da7dfe2ad7f7.
  observedGeneration: 1
  phase: Available
  reason: Applied
