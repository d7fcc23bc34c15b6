# shellcheck shell=sh
# Written by `cudaup setup`, and read by sh, bash and zsh.
# In a home that x86 and Arm machines share, each kind has a file of its own.
if [ "$(uname -m 2>/dev/null)" != @OTHER_PROCESSOR@ ]; then
    @STORE@
    # ccache would take the shim for one compiler, whichever toolkit it runs.
    [ -n "${CCACHE_COMPILERCHECK-}" ] || export CCACHE_COMPILERCHECK=@CCACHE_CHECK@
    for _cudaup_folder in @BIN@ @SHIMS@; do
        case :${PATH-}: in
        *:"$_cudaup_folder":*) ;;
        *) export PATH="$_cudaup_folder${PATH:+:$PATH}" ;;
        esac
    done
    unset _cudaup_folder

    # A job may have inherited a forward-compatibility package that does not suit this node's driver.
    case ${LD_LIBRARY_PATH-} in */cuda_compat-*) eval "$(@CUDAUP@ hook-refresh-driver sh)" ;; esac

    case $- in *i*)
        if [ -x @CUDAUP@ ] && [ -n "${BASH_VERSION-}${ZSH_VERSION-}" ]; then
            eval "$(@CUDAUP@ hook "${BASH_VERSION:+bash}${ZSH_VERSION:+zsh}")"
            # zsh has no completions before compinit.
            if [ -n "${BASH_VERSION-}" ] || command -v compdef >/dev/null; then
                eval "$(@CUDAUP@ completions "${BASH_VERSION:+bash}${ZSH_VERSION:+zsh}")"
            fi
        fi
        ;;
    esac
fi
