# shellcheck shell=sh
# Written by `cudaup setup`, and read by sh, bash and zsh.
@HOME@
for _cudaup_folder in @BIN@ @SHIMS@; do
    case :${PATH-}: in
    *:"$_cudaup_folder":*) ;;
    *) export PATH="$_cudaup_folder${PATH:+:$PATH}" ;;
    esac
done
unset _cudaup_folder

case $- in *i*)
    if [ -x @CUDAUP@ ] && [ -n "${BASH_VERSION-}${ZSH_VERSION-}" ]; then
        eval "$(@CUDAUP@ hook "${BASH_VERSION:+bash}${ZSH_VERSION:+zsh}")"
    fi
    ;;
esac
