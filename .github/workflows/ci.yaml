name: CI

on:
  push: { branches: [main] }
  pull_request:
  workflow_call:

permissions: { contents: read }

jobs:
  lab:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/setup-go@v6
        with: { go-version: stable, cache-dependency-path: "**/go.sum" }
      # Real machines need root.
      - run: sudo --preserve-env=HOME env "PATH=$PATH" .ci/run

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/setup-go@v6
        with: { go-version: stable, cache-dependency-path: "**/go.sum" }
      - run: npm run e2e:kind
