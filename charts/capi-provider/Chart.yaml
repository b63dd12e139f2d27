apiVersion: v2
name: capi-provider
description: Builds machines through the infrastructure providers of Cluster API
type: application
version: 0.1.0
appVersion: 0.1.0
dependencies:
  - { name: library, version: 0.1.0, repository: "file://../library" }
