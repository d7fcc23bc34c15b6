# shellcheck shell=bash
# cudaup's hook: the part that bash and zsh share.

_cudaup_executable=@CUDAUP@

# cudaup replaces this with a check of all that its answer depends on.
_cudaup_is_calm() { return 1; }

# Finds a cudaup that has moved, or says once that the hook has stopped.
_cudaup_find() {
    [ -x "$_cudaup_executable" ] && return
    local _cudaup_rest=${PATH-}: _cudaup_folder
    while [ -n "$_cudaup_rest" ]; do
        _cudaup_folder=${_cudaup_rest%%:*} _cudaup_rest=${_cudaup_rest#*:}
        if [[ $_cudaup_folder == /* && -f $_cudaup_folder/cudaup && -x $_cudaup_folder/cudaup ]]; then
            _cudaup_executable=$_cudaup_folder/cudaup
            return 0
        fi
    done
    [ -n "${_cudaup_said-}" ] || printf 'cudaup: %s is gone, so this shell no longer follows pins\n' "$_cudaup_executable" >&2
    _cudaup_said=yes
    return 1
}

# shellcheck disable=SC2120 # the shell's own part passes --fresh
_cudaup_refresh() {
    local _cudaup_status=$?
    if ! _cudaup_is_calm && _cudaup_find; then
        # shellcheck disable=SC2317 # the next prompt calls it
        _cudaup_is_calm() { return 1; }
        set -- "${1:---watch}" ${LD_LIBRARY_PATH+"$LD_LIBRARY_PATH"}
        eval "$(LD_LIBRARY_PATH='' "$_cudaup_executable" hook-refresh sh "$@")"
    fi
    return "$_cudaup_status"
}

# Lets `cudaup shell` change this shell, and `cudaup use` take effect within the same command line.
function cudaup {
    local _cudaup_output _cudaup_status=0
    _cudaup_find || :
    if [ "${1-}" = shell ]; then
        _cudaup_output=$(_CUDAUP_HOOKED=bash "$_cudaup_executable" "$@") || return
        case $_cudaup_output in
        "export CUDAUP_VERSION="* | "unset CUDAUP_VERSION") eval "$_cudaup_output" ;;
        *) printf '%s\n' "$_cudaup_output" ;;
        esac
    else
        _CUDAUP_HOOKED=bash _CUDAUP_SHELL_PID=$$ "$_cudaup_executable" "$@" || _cudaup_status=$?
    fi
    _cudaup_refresh || :
    return "$_cudaup_status"
}

