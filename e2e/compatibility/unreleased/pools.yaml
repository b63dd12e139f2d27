# A pool's report with spare capacity.
apiVersion: v1
kind: ConfigMap
metadata: { namespace: billed, name: karpenter-shim-team-pools, labels: { nodeyard.dev/pool-reports: team } }
data:
  builds: |
    {"tenant": "team", "name": "builds", "provider": "vms", "claimNamespace": "billed", "limits": {"nodes": "1"}, "phase": "Available", "message": "The pool is ready.", "spare": {"count": 3, "resources": {"cpu": "1"}, "ready": 1, "cost": 0.134, "machines": ["builds-3f9a1c0b72de"], "reason": "LimitReached", "message": "The pool's limit on nodes leaves no capacity for the rest."}}
