# shellcheck shell=bash
# cudaup's hook: the part that bash and zsh share.

_cudaup_executable=@CUDAUP@

# shellcheck disable=SC2120 # the shell's own part passes --fresh
_cudaup_refresh() {
    local _cudaup_status=$?
    if [ -x "$_cudaup_executable" ]; then
        set -- "${1-}" ${LD_LIBRARY_PATH+"$LD_LIBRARY_PATH"}
        eval "$(LD_LIBRARY_PATH='' "$_cudaup_executable" hook-refresh sh "$@")"
    fi
    return "$_cudaup_status"
}

# Lets `cudaup shell` change this shell, and `cudaup use` take effect within the same command line.
function cudaup {
    local _cudaup_output _cudaup_status=0
    if [ "${1-}" = shell ]; then
        _cudaup_output=$(_CUDAUP_HOOKED=bash "$_cudaup_executable" "$@") || return
        case $_cudaup_output in
        "export CUDAUP_VERSION="* | "unset CUDAUP_VERSION") eval "$_cudaup_output" ;;
        *) printf '%s\n' "$_cudaup_output" ;;
        esac
    else
        _CUDAUP_HOOKED=bash "$_cudaup_executable" "$@" || _cudaup_status=$?
    fi
    _cudaup_refresh || :
    return "$_cudaup_status"
}

