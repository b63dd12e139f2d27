apiVersion: v2
name: placement-webhook
description: Confines pods to a pool of nodes
type: application
version: 0.1.0
appVersion: 0.1.0
# Match conditions on webhooks, and the sleep action in a preStop hook.
kubeVersion: ">=1.30.0-0"
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
