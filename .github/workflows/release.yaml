# A tag such as v1.2.0 publishes the binaries, the image and the chart, with checksums and an SBOM.
name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-rc.[0-9]+"]
permissions:
  contents: write
  packages: write
jobs:
  release:
    runs-on: ubuntu-latest
    env:
      VERSION: ${{ github.ref_name }}
      # gitopsctl install and the chart have this image as their default.
      IMAGE: ghcr.io/gitopsctl/gitopsctl
      CHARTS: oci://ghcr.io/gitopsctl/charts
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - name: Test
        run: make test
      - name: Build
        run: |
          make image VERSION="$VERSION" IMAGE_PLATFORMS='linux/amd64 linux/arm64 darwin/amd64 darwin/arm64'
          helm package cmd/internal/controller/install/chart --version "${VERSION#v}" --app-version "$VERSION" --destination dist
      - name: List what the binary is made of
        uses: anchore/sbom-action@v0
        with:
          file: dist/gitopsctl-linux-amd64
          format: spdx-json
          output-file: dist/gitopsctl-sbom.spdx.json
          upload-artifact: false
          upload-release-assets: false
      # The image goes first, so that no published binary or chart names an image that does not exist.
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          cd dist
          skopeo copy --all --digestfile gitopsctl-image-digest.txt "oci:image:$VERSION" "docker://$IMAGE:$VERSION"
          flags=(--prerelease)
          if [[ $VERSION != *-* ]]; then
            flags=(--latest)
            skopeo copy --all "oci:image:$VERSION" "docker://$IMAGE:latest"
          fi
          helm push "gitopsctl-${VERSION#v}.tgz" "$CHARTS"
          sha256sum gitopsctl-* > SHA256SUMS
          gh release create "$VERSION" --verify-tag --generate-notes "${flags[@]}" gitopsctl-* SHA256SUMS LICENSE
