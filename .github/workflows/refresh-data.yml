name: Refresh data
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends cmake fish lmod tcsh zsh
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: python3 scripts/refresh_data.py
      - run: cargo test --locked --test cli -- sources suggest exports
      - uses: peter-evans/create-pull-request@v8
        with:
          branch: refresh-data
          add-paths: data
          commit-message: Refresh the release tables
          title: Refresh the release tables
