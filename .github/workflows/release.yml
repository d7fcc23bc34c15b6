name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  tag:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: scripts/release-notes.sh "$GITHUB_REF_NAME"
  tests:
    needs: tag
    uses: ./.github/workflows/ci.yml
  nvidia:
    needs: tag
    uses: ./.github/workflows/nvidia.yml
  release:
    needs: [tests, nvidia]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - run: |
          rustup toolchain install 1.95 --profile minimal --target aarch64-unknown-linux-gnu
          rustup default 1.95
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild ziglang
          echo "$RUNNER_TEMP/zig/bin" >> "$GITHUB_PATH"
      - run: scripts/build-release.sh dist
      - run: scripts/release-notes.sh "$GITHUB_REF_NAME" | gh release create "$GITHUB_REF_NAME" --notes-file - dist/*
        env:
          GH_TOKEN: ${{ github.token }}
