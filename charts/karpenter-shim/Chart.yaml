apiVersion: v2
name: karpenter-shim
description: Gives a cluster machines of its own, as Karpenter asks for them
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
