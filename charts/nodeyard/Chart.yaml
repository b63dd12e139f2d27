apiVersion: v2
name: nodeyard
description: Gives a Kubernetes cluster its nodes, shared with its host or made on demand
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0 }
  - { name: placement-webhook, version: 0.1.0, condition: sharedNodes.host }
  - { name: node-syncer, version: 0.1.0, condition: sharedNodes.tenant }
  - { name: karpenter-shim, version: 0.1.0, condition: autoNodes.tenant }
  - { name: vm-provider, version: 0.1.0, condition: "providers.vm,autoNodes.host" }
  - { name: tofu-provider, version: 0.1.0, condition: "providers.tofu,autoNodes.host" }
  - { name: metal-provider, version: 0.1.0, condition: "providers.metal,autoNodes.host" }
  - { name: cloud-controller, version: 0.1.0, condition: autoNodes.cloudController }
