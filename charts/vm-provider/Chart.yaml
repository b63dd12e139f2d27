apiVersion: v2
name: vm-provider
description: Builds machines as VMs on KubeVirt or Harvester
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
