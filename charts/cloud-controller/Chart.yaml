apiVersion: v2
name: cloud-controller
description: Serves LoadBalancer Services, and initialises nodes
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
