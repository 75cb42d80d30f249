name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {arch: arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked
      - name: Build a static binary and try it
        run: |
          RUSTFLAGS="$(cat container/rustflags)" cargo build --release --locked --target "$TARGET"
          install -D "target/$TARGET/release/vaultrun" "dist/linux-$ARCH/vaultrun"
          "dist/linux-$ARCH/vaultrun" demo "$RUNNER_TEMP/demo"
      - uses: actions/upload-artifact@v4
        with:
          name: linux-${{ matrix.arch }}
          path: dist/linux-${{ matrix.arch }}/vaultrun

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build for Apple silicon and try it
        run: |
          cargo build --release --locked
          target/release/vaultrun demo "$RUNNER_TEMP/demo"
      - uses: actions/upload-artifact@v4
        with:
          name: macos-arm64
          path: target/release/vaultrun

  publish:
    needs: [build, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
      - run: chmod +x dist/*/vaultrun
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Publish the images
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          version="${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          build=(docker buildx build . -f container/Dockerfile --push
            --platform "linux/amd64,linux/arm64" --build-arg BINARY=prebuilt)
          plain=(-t "$image:$version")
          mcp=(-t "$image:$version-mcp")
          # A pre-release, such as 1.0.0-rc1, moves no floating tag.
          if [[ $version != *-* ]]; then
            plain+=(-t "$image:latest")
            mcp+=(-t "$image:mcp")
          fi
          "${build[@]}" "${plain[@]}"
          "${build[@]}" --target mcp "${mcp[@]}"
      - name: Publish the binaries
        run: |
          for system in linux-amd64 linux-arm64 macos-arm64; do
            tar -czf "vaultrun-$system.tar.gz" LICENSE -C "dist/$system" vaultrun
          done
          sha256sum vaultrun-*.tar.gz >SHA256SUMS
          options=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then options+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${options[@]}" vaultrun-*.tar.gz SHA256SUMS
