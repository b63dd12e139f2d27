apiVersion: v2
name: metal-provider
description: Allocates existing machines over SSH
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
