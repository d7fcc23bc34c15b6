#!/usr/bin/env bash
# Installs a runfile, the component archives and cuDNN from NVIDIA's servers, and compiles with each.
# It needs g++ and about 10 GB in the temporary folder, and changes nothing of yours.
#
#   scripts/check-nvidia.sh [VERSION]      [12.4]
#
# CUDAUP names the executable [cudaup]. CUDAUP_NVIDIA_MIRROR and CUDAUP_CATALOG can stand in for the servers.
set -euo pipefail

version=${1:-12.4}
cudaup=$(realpath "$(command -v "${CUDAUP:-cudaup}")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CUDAUP_HOME=$work/store
unset CUDAUP_SHARED CUDAUP_VERSION

cat >kernel.cu <<'SOURCE'
#include <cstdio>
#include <thrust/version.h>
__global__ void kernel() {}
int main() { printf("%d.%d\n", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }
SOURCE
cat >cudnn.cu <<'SOURCE'
#include <cudnn.h>
int main() { return cudnnGetVersion() / 10000 != CUDNN_MAJOR; }
SOURCE

for source in runfile redist; do
    rm -rf "$CUDAUP_HOME"
    export CUDAUP_SOURCE=$source
    "$cudaup" use "$version" --profile minimal
    "$cudaup" exec -- nvcc kernel.cu -o kernel
    case $version. in
    "$(./kernel)".*) echo "ok: CUDA $version from $source" ;;
    *) echo "error: CUDA $version from $source compiles as $(./kernel)" >&2 && exit 1 ;;
    esac
done

"$cudaup" library add cudnn@9
"$cudaup" exec -- sh -c 'nvcc cudnn.cu -lcudnn -o cudnn && ./cudnn'
"$cudaup" verify
echo "ok: cuDNN 9 from redist"
