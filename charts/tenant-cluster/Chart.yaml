apiVersion: v2
name: tenant-cluster
description: Gives a team a cluster of its own, with its control plane as pods and its nodes on demand
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
