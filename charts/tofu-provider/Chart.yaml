apiVersion: v2
name: tofu-provider
description: Builds machines with OpenTofu
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
