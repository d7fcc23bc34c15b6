#!/usr/bin/env bash
# In a fresh Debian root with Python and no Rust, a user who is not root installs cudaup from its wheel, builds the
# example, and gets its pin in a new login shell. Needs root and debootstrap.
#
#   tests/wheel-in-debian.sh CUDAUP_EXECUTABLE WORK_DIR
set -euo pipefail

repository=$(dirname "$(realpath "$0")")/..
root=$(realpath -m "$2")/trixie-python
debian=$(sed -n 's/^URIs: //p' /etc/apt/sources.list.d/debian.sources 2>/dev/null | head -n 1 || :)

if [ ! -e "$root/.complete" ]; then
    rm -rf "$root" && mkdir -p "$root"
    debootstrap --variant=minbase --include=g++,make,python3-venv trixie "$root" ${debian:+"$debian"} >"$root.log"
    touch "$root/.complete"
fi
home=$root/home/user
rm -rf "$home" && mkdir -p "$home" "$root/etc/ssl/certs"
cp -L /etc/resolv.conf /etc/hosts "$root/etc/"
cp -L /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
cp -r "$root/etc/skel/." "$repository/examples/hello" "$home"
rm -f "$home/hello/hello"
python3 "$repository/scripts/make_wheel.py" "$1" "$home"
chown -R 65534:65534 "$home"

inside() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare -m sh -ec 'mount --rbind /proc "$1/proc"; mount --rbind /dev "$1/dev"
        exec chroot --userspec=65534:65534 "$1" env -i HOME=/home/user PATH=/usr/bin:/bin SHELL=/bin/bash \
            CUDAUP_SOURCE=conda-forge bash -ec "cd; $2"' sh "$root" "$1"
}

inside 'python3 -m venv env; . env/bin/activate; pip install -q --no-index cudaup-*.whl
    cd hello; cudaup run -- make; cudaup setup; rm -r ~/env' | grep 'release 12.4'
# shellcheck disable=SC2016
inside 'bash -lic "cd hello && echo \$CUDA_HOME && nvcc --version"' | grep 'views/12\.4\.[0-9]*$'
