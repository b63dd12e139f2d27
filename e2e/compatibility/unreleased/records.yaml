# Formats that no numbered folder has yet. They move into the next one.
apiVersion: v1
kind: ConfigMap
metadata: { namespace: nodeyard, name: vm-provider-usage, labels: { nodeyard.dev/usage: vm-provider } }
data:
  usage: |
    {"version": 1, "since": 1748736000, "kinds": ["kubeVirt", "harvester"], "tenants": [{"namespace": "billed", "tenant": "team"}], "gaps": []}
---
apiVersion: v1
kind: ConfigMap
metadata: { namespace: nodeyard, name: vm-provider-usage-7cbc5e0fed2e9b64, labels: { nodeyard.dev/usage: vm-provider } }
data:
  usage: |
    {"version": 1, "namespace": "billed", "tenant": "team", "revision": 7, "updated": 1748944800, "machines": [{"id": "0b7e5c1a-3f52-4c0e-9a44-6d1f0c2b8e11", "pool": "base", "provider": "vms", "type": "small", "cost": 0.134, "start": 1748908800, "end": 1748944800, "state": "Gone"}], "totals": [{"pool": "workers", "provider": "vms", "type": "large", "periods": {"2025-06-01": [7200, 0, "1929600000000"]}}], "totalsUntil": 1748743200, "gaps": []}
---
apiVersion: v1
kind: Secret
metadata: { namespace: billed, name: boot-logs.nodeyard.dev }
data:
  5d0c9a52-7f1e-4b7a-8c35-2a9e6b1d4f70: H4sIAAAAAAACA12QQW/DIAyF/wriPCpCm2bJeaq0nXvazQGnpSMQAelWVf3vw1xWTUJCfn5+n+U71w7szAfGv0P8wpjEduqh0XLslEH+wvgM+mw9vhsytUbqHloluqlBsRs7EK962woFPe7HxuymTtJQRg8+00RGmElZQnBPmCrFcLUGI8nXuUr5tiCVDuKp0rOdq6CkaoXcC9kcpRqkLG8jpfwkj00H64HSc1yxCBNYt0aau/OIkIKniI9g/bHEhTXzR3GlsEZdwxNGC47p4FNwFZsyLtS5lBmq6T88pf7v/1HefCIjmno7TAlOlQGL3eAPzItDdobEfGBgTCyGukxZalnrwXwweINoBkYQVgmPX5UXrquoAQAA
