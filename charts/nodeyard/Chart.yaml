apiVersion: v2
name: nodeyard
description: Gives a Kubernetes cluster its nodes, shared with its host or made on demand
type: application
version: 0.1.0
appVersion: 0.1.0
# Helm follows the links in charts/. Flux drops links, and follows `repository`.
dependencies:
  - name: library
    version: 0.1.0
    repository: file://../library
  - name: placement-webhook
    version: 0.1.0
    repository: file://../placement-webhook
    condition: sharedNodes.host
  - name: node-syncer
    version: 0.1.0
    repository: file://../node-syncer
    condition: sharedNodes.tenant
  - name: karpenter-shim
    version: 0.1.0
    repository: file://../karpenter-shim
    condition: autoNodes.tenant
  - name: vm-provider
    version: 0.1.0
    repository: file://../vm-provider
    condition: providers.vm,autoNodes.host
  - name: tofu-provider
    version: 0.1.0
    repository: file://../tofu-provider
    condition: providers.tofu,autoNodes.host
  - name: metal-provider
    version: 0.1.0
    repository: file://../metal-provider
    condition: providers.metal,autoNodes.host
  - name: capi-provider
    version: 0.1.0
    repository: file://../capi-provider
    condition: providers.capi
  - name: cloud-controller
    version: 0.1.0
    repository: file://../cloud-controller
    condition: autoNodes.cloudController
