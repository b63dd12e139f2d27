# Two machines that are allocated over SSH. `ssh-keyscan -t ed25519 ADDRESS` shows a host's key: check it at the console.
apiVersion: nodeyard.dev/v1alpha1
kind: NodeProvider
metadata:
  name: rack
spec:
  ssh:
    privateKeySecretRef: { name: rack-login }
    nodeTypes:
      - name: large
        resources: { cpu: 32, memory: 128Gi }
        hosts:
          - { name: rack-1, address: 192.0.2.11, hostKey: "SHA256:0000000000000000000000000000000000000000001" }
          - { name: rack-2, address: 192.0.2.12, hostKey: "SHA256:0000000000000000000000000000000000000000002" }
