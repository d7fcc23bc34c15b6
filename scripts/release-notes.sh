#!/usr/bin/env bash
# Prints the changelog's section for a tag. It fails if that is not the crate's version, or if there is no such section.
#
#   scripts/release-notes.sh v0.2.0
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n '0,/^version = /s/^version = "\(.*\)"/\1/p' Cargo.toml)
if [ "${1:-}" != "v$version" ]; then
    echo "error: the tag is ${1:-missing}, and Cargo.toml has $version" >&2
    exit 1
fi
if ! awk -v version="$version" '/^## / { is_it = $2 == version; next } is_it' CHANGELOG.md | sed '/./,$!d' | grep ''; then
    echo "error: CHANGELOG.md has no section \"## $version\"" >&2
    exit 1
fi
