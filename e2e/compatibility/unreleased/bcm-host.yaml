# The record of a host of BCM, during a re-image.
apiVersion: v1
kind: ConfigMap
metadata: { namespace: nodeyard, name: host-dgx-01-8979f103, labels: { nodeyard.dev/host-state: Reimaging } }
data:
  host.json: |
    {
      "access": {
        "name": "dgx-01", "address": "dgx-01", "hostKey": "", "user": "root", "port": 22, "privateKeySecretRef": {"name": "bcm"},
        "provider": "dgx", "bcm": {"endpoint": "https://head.example:8081", "secretRef": {"name": "bcm", "namespace": "nodeyard"}}
      },
      "state": "Reimaging",
      "lastTenant": "team",
      "newKey": {"key": "SHA256:pinned", "replaces": ""},
      "reimageId": "5b0e7c1a-3f52-4c0e-9a44-6d1f0c2b8e11",
      "device": {"uuid": "7d2f4b1c-90aa-4e63-b1f7-3c5d8e6a2b40", "mac": "02:00:00:00:00:01", "address": "192.0.2.7", "marks": ["old", "new"]},
      "install": {"reimageId": "5b0e7c1a-3f52-4c0e-9a44-6d1f0c2b8e11", "tokenDigest": "digest", "poweredOnAt": 1748944800000}
    }
