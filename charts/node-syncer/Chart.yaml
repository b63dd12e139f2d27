apiVersion: v2
name: node-syncer
description: Shows a virtual cluster the host's nodes
type: application
version: 0.1.0
appVersion: 0.1.0
# The sleep action in a preStop hook.
kubeVersion: ">=1.30.0-0"
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
