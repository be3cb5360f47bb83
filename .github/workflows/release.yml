# On a tag such as v1.0.0, runs the slow checks, and publishes the image, the Debian packages and the
# source archive.
# The repository's variable REGISTRY names the image's registry. Unless that is GitHub's own, the
# secrets REGISTRY_USER and REGISTRY_PASSWORD are needed too.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  checks:
    # Debian has the browsers as packages. The bare roots need the right to mount.
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/full

  archive:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make test
      - run: make dist
      - name: Check that the tag is the version
        run: test -f "build/wdsmock-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: build/wdsmock-*.tar.gz

  deb:
    # A package depends on the libraries of the release that built it.
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        system: ["debian:12", "debian:13", "ubuntu:24.04"]
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - run: .ci/install build && make deb
      - name: Put the system into the file's name
        env:
          SYSTEM: ${{ matrix.system }}
        shell: bash
        run: for file in build/*.deb; do mv "$file" "${file%.deb}_${SYSTEM/:/}.deb"; done
      - uses: actions/upload-artifact@v4
        with:
          name: deb-${{ strategy.job-index }}
          path: build/*.deb

  image:
    needs: [checks, archive, deb]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - run: ': "${REGISTRY:?is not among the variables of this repository}"'
      - uses: actions/checkout@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ env.REGISTRY }}
          username: ${{ secrets.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - id: names
        uses: docker/metadata-action@v5
        with:
          images: ${{ env.REGISTRY }}/${{ github.repository }}
          tags: type=semver,pattern={{version}}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.names.outputs.tags }}
          labels: ${{ steps.names.outputs.labels }}

  release:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: "{archive,deb-*}"
          path: files
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes files/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
