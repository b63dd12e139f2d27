# Publishes the images and charts of a tag. The repository's variables and secrets say where:
# REGISTRY (such as registry.example/nodeyard), REGISTRY_USER and REGISTRY_PASSWORD.
name: Release

on:
  push: { tags: ["v*"] }

permissions: { contents: read }

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/setup-go@v6
        with: { go-version: stable, cache: false }
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
      - name: Check the tag and the registry
        run: |
          test "$GITHUB_REF_NAME" = "v$(npm pkg get version | tr -d '"')"
          : "${REGISTRY:?Set the repository variable REGISTRY.}"
      - name: Log in
        env:
          LOGIN: ${{ secrets.REGISTRY_USER }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv PASSWORD | docker login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin
          printenv PASSWORD | helm registry login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin
      - run: npm run images -- --push "$REGISTRY"
      - name: Publish the charts
        run: |
          for chart in charts/*/; do
            [ "$chart" = charts/library/ ] || helm package "$chart" --destination dist/charts
          done
          for archive in dist/charts/*.tgz; do helm push "$archive" "oci://$REGISTRY/charts"; done
