#!/usr/bin/env bash
# Installs toolkits inside Debian roots as a user who is not root, and compiles a kernel with each.
# Prints a Markdown table, and fails if any cell does. Needs root and debootstrap.
#
#   tests/compiler-matrix.sh CUDAUP_EXECUTABLE WORK_DIR
#
# HOSTS and VERSIONS narrow the matrix. CUDA 11.8 needs MIRROR, a folder laid out as NVIDIA's server
# with a catalog.tsv; the others come from conda-forge.
set -euo pipefail

cudaup=$(realpath "$1")
work=$(realpath -m "$2")
projects=$(dirname "$(realpath "$0")")/real/projects
read -r -a hosts <<<"${HOSTS:-bookworm trixie trixie-bare}"
read -r -a versions <<<"${VERSIONS:-${MIRROR:+11.8} 12.1 12.2 12.4 12.6 12.8 12.9 13.1 13.2}"
debian=$(sed -n 's/^URIs: //p' /etc/apt/sources.list.d/debian.sources 2>/dev/null | head -n 1 || :)

# A host whose name ends in -bare has no compiler and no C library headers.
make_root() {
    local root=$work/$1 packages=g++,zlib1g-dev
    [[ $1 == *-bare ]] && packages=
    if [ ! -e "$root/.complete" ]; then
        rm -rf "$root"
        mkdir -p "$root"
        debootstrap --variant=minbase ${packages:+"--include=$packages"} "${1%-bare}" "$root" ${debian:+"$debian"} >"$root.log"
        touch "$root/.complete"
    fi
    mkdir -p "$root/etc/ssl/certs" "$root/mirror"
    cp -L /etc/resolv.conf /etc/hosts "$root/etc/"
    cp -L /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
    cp "$cudaup" "$root/usr/local/bin/cudaup"
    install -d -o 65534 "$root/home/user"
    cp "$projects/kernel.cu" "$root/home/user/"
}

# inside HOST SCRIPT
inside() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare -m sh -ec 'mount --rbind /proc "$1/proc"; mount --rbind /dev "$1/dev"; [ -z "$2" ] || mount --bind "$2" "$1/mirror"
        exec chroot --userspec=65534:65534 "$1" env -i HOME=/home/user PATH=/usr/local/bin:/usr/bin:/bin \
            CUDAUP_NVIDIA_MIRROR=/mirror ${2:+CUDAUP_CATALOG=/mirror/catalog.tsv} sh -ec "cd; $3"' sh "$work/$1" "${MIRROR:-}" "$2"
}

cell() {
    local flags="-DWITH_ZLIB -lz" source=conda-forge printed
    [[ $1 == *-bare ]] && flags=
    [[ $2 == 11.* ]] && source=runfile
    # By its absolute path, and with none of cudaup's variables.
    printed=$(inside "$1" "cudaup use $2 --profile minimal --source $source; \$(cudaup which nvcc) kernel.cu $flags; ./a.out" 2>"$work/$1-$2.log") || :
    if [ "$printed" = $((${2%.*} * 1000 + ${2#*.} * 10)) ]; then
        inside "$1" "cudaup show" | sed -n 's/^Host compiler *\([^,]*\),.*/\1/p'
    else
        cat "$work/$1-$2.log" >&2
        echo FAILED
    fi
    inside "$1" "cudaup uninstall $2" 2>/dev/null || :
}

mkdir -p "$work"
header="| CUDA |" rule="|---|" status=0
for host in "${hosts[@]}"; do
    make_root "$host"
    rm -rf "$work/$host/home/user/".{local,config}
    header+=" $host, $(inside "$host" 'getconf GNU_LIBC_VERSION') |" rule+="---|"
done
printf '%s\n%s\n' "$header" "$rule"
for version in "${versions[@]}"; do
    row="| $version |"
    for host in "${hosts[@]}"; do
        row+=" $(cell "$host" "$version") |"
    done
    printf '%s\n' "$row"
    [[ $row != *FAILED* ]] || status=1
done
exit "$status"
