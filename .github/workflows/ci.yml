name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  checks:
    # In Debian 12, whose gcc 12 the tests expect, and privileged for their namespaces and roots.
    runs-on: ubuntu-latest
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache@v6
        with:
          key: cargo-1.95-${{ hashFiles('Cargo.lock') }}
          path: |
            /usr/local/cargo/registry
            target/debug
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
          .ci/run
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - id: cuda
        uses: ./
        with:
          version: "12.4"
          profile: minimal
        env:
          CUDAUP_SOURCE: conda-forge
      - run: nvcc --version | grep -F "release ${VERSION%.*}"
        env:
          VERSION: ${{ steps.cuda.outputs.version }}
