#!/bin/sh
# Written by cudaup. Runs NVIDIA's nvcc with a host compiler that it accepts, unless you name one.
here=${0%/*}
[ -x "$here/nvcc.real" ] || here=$(dirname -- "$(readlink -f -- "$0")")
compiler=@COMPILER@
case $compiler in /*) ;; *) compiler=${here%/}/../$compiler ;; esac

# On another host the compiler may be absent, and nvcc is left to find its own.
[ -x "$compiler" ] || compiler=
compiler=${NVCC_CCBIN:-${CUDAHOSTCXX:-$compiler}}
case " $* ${NVCC_PREPEND_FLAGS-} ${NVCC_APPEND_FLAGS-}" in
*" -ccbin"* | *" --compiler-bindir"*) compiler= ;;
esac

if [ -n "$compiler" ]; then
    set -- -ccbin "$compiler" "$@"
fi
exec "$here/nvcc.real" "$@"
