#!/usr/bin/env bash
# The logic of action.yml: `identify` and `prepare` each name a cache before it is restored, and `install` comes last.
# Inputs arrive as variables, so that none of them is ever read as shell code.
set -euo pipefail

# An earlier use of the action has left its own choice to the later steps, which is no wish of the user's.
if [ "${CUDAUP_VERSION:-}" = "${_CUDAUP_ACTION_VERSION:-}" ]; then
    unset CUDAUP_VERSION
fi

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 1
}

# append FILE NAME VALUE
append() {
    case $3 in *$'\n'* | *$'\r'*) fail "$2 holds a line break" ;; esac
    printf '%s=%s\n' "$2" "$3" >>"$1"
}

nearest_pin() {
    local folder=$PWD
    while [ -n "$folder" ] && [ ! -e "$folder/.cuda-version" ]; do
        folder=${folder%/*}
    done
    if [ -e "$folder/.cuda-version" ]; then
        printf '%s/\n' "$folder"
    fi
}

# rustup and cargo take a toolchain and a target from the working directory and those above it, and from variables that are meant for the user's project.
build_cudaup() (
    unset RUSTUP_TOOLCHAIN RUSTFLAGS CARGO_BUILD_TARGET
    cd / &&
        cargo build --release --locked --manifest-path "$GITHUB_ACTION_PATH/Cargo.toml" --target-dir "$RUNNER_TEMP/cudaup-build" &&
        mkdir -p "$RUNNER_TEMP/cudaup-bin" &&
        cp "$RUNNER_TEMP/cudaup-build/release/cudaup" "$RUNNER_TEMP/cudaup-bin"
)

find_cudaup() {
    if [ -n "${INPUT_CUDAUP:-}" ]; then
        realpath -s -- "$(command -v -- "$INPUT_CUDAUP")" 2>/dev/null || fail "the cudaup input, $INPUT_CUDAUP, is not a program"
    elif [ -x "$RUNNER_TEMP/cudaup-bin/cudaup" ]; then
        printf '%s\n' "$RUNNER_TEMP/cudaup-bin/cudaup"
    else
        command -v cargo >/dev/null || fail "building cudaup needs cargo; install Rust, or set the cudaup input"
        build_cudaup >&2 || fail "cudaup could not be built; it needs a recent Rust, or set the cudaup input"
        printf '%s\n' "$RUNNER_TEMP/cudaup-bin/cudaup"
    fi
}

# The key of the executable that the action builds: its sources, and the C library that it links.
identify() {
    local digest
    digest=$(
        cd "$GITHUB_ACTION_PATH"
        getconf GNU_LIBC_VERSION
        find Cargo.toml Cargo.lock data installers shims src -type f -print0 | sort -z | xargs -0 sha256sum
    )
    append "$GITHUB_OUTPUT" cache-key "cudaup-executable-$(uname -m)-$(sha256sum <<<"$digest" | cut -c1-32)"
}

prepare() {
    local cudaup project digest
    cudaup=$(find_cudaup)
    project=$(nearest_pin)
    digest=$(
        "$cudaup" --version
        printf '%s\n' "${INPUT_VERSION:-${CUDAUP_VERSION:-}}" "${INPUT_PROFILE:-}" "${INPUT_COMPONENTS:-}" "${CUDAUP_SOURCE:-}"
        for file in ${project:+.cuda-version cudaup.toml cudaup.lock}; do
            cat -- "$project$file" 2>/dev/null || :
        done
    )
    append "$GITHUB_OUTPUT" cudaup "$cudaup"
    append "$GITHUB_OUTPUT" store "${CUDAUP_HOME:-$RUNNER_TEMP/cudaup}"
    append "$GITHUB_OUTPUT" cache-key "cudaup-$(uname -m)-$(sha256sum <<<"$digest" | cut -c1-32)"
}

install() {
    local cudaup project prefix variables flags=() components=()
    cudaup=$(find_cudaup)
    project=$(nearest_pin)
    export CUDAUP_HOME=${CUDAUP_HOME:-$RUNNER_TEMP/cudaup}
    if [ -n "${INPUT_VERSION:-}" ]; then
        export CUDAUP_VERSION=$INPUT_VERSION
    fi
    if [ -n "${INPUT_PROFILE:-}" ]; then
        flags+=("--profile=$INPUT_PROFILE")
    fi
    IFS=$', \t\r\n' read -r -d '' -a components <<<"${INPUT_COMPONENTS:-}" || :
    flags+=("${components[@]/#/--component=}")
    if [ -n "$project" ] && [ -e "${project}cudaup.lock" ]; then
        flags+=(--locked)
    fi
    "$cudaup" install "${flags[@]}"

    prefix=$("$cudaup" prefix)
    variables=$("$cudaup" env "${prefix##*/}" --format github)
    # The runner builds PATH from GITHUB_PATH, last line first.
    grep -v '^PATH=' <<<"$variables" >>"$GITHUB_ENV"
    append "$GITHUB_ENV" _CUDAUP_ACTION_VERSION "$(sed -n 's/^CUDAUP_VERSION=//p' <<<"$variables")"
    append "$GITHUB_ENV" CUDAUP_HOME "$CUDAUP_HOME"
    printf '%s\n' "${cudaup%/*}" "$prefix/bin" >>"$GITHUB_PATH"
    append "$GITHUB_OUTPUT" path "$prefix"
    prefix=${prefix##*/}
    append "$GITHUB_OUTPUT" version "${prefix%%+*}"
}

case ${1:-} in
identify) identify ;;
prepare) prepare ;;
install) install ;;
*) fail "usage: ci-action.sh identify|prepare|install" ;;
esac
