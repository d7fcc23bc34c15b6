#!/bin/sh
# Written by cudaup. Runs conda-forge's gcc against this host's headers and libraries, so that
# what it builds needs nothing from this folder.
here=$(dirname -- "$(readlink -f -- "$0")")
cpu=@CPU@ oldest_libstdcxx=@LIBSTDCXX@

for libdir in "/usr/lib/$cpu-linux-gnu" "/lib/$cpu-linux-gnu" /usr/lib64 /lib64 /usr/lib; do
    [ -e "$libdir/libc.so.6" ] && break
done

# The system's libstdc++ is linked if it has all that this gcc's headers declare, and a static one otherwise.
runtime=static
for library in "$libdir"/libstdc++.so.6.0.[0-9] "$libdir"/libstdc++.so.6.0.[0-9][0-9]; do
    [ -e "$library" ] && [ "${library##*.}" -ge "$oldest_libstdcxx" ] && runtime=shared
done

if [ -e /usr/include/stdlib.h ] && [ -e "$libdir/crt1.o" ]; then
    set -- "-B$here/$runtime" --sysroot=/ "-B$libdir" -idirafter "/usr/include/$cpu-linux-gnu" "$@"
else
    # This host has no C library headers, so gcc's own sysroot stands in.
    set -- "-B$here/static" -idirafter /usr/include -idirafter "/usr/include/$cpu-linux-gnu" "$@"
fi
CUDAUP_SYSTEM_LIBDIR=$libdir exec "$here/../bin/@DRIVER@" "-specs=$here/specs" "$@"
