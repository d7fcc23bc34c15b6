name: NVIDIA's servers
on:
  schedule:
    - cron: "43 4 * * 3"
  workflow_dispatch:
  workflow_call:
permissions:
  contents: read
jobs:
  install:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v7
      - run: cargo build --locked
      - run: CUDAUP=target/debug/cudaup scripts/check-nvidia.sh
