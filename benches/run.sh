#!/usr/bin/env bash
# Runs cudaup beside its baselines, on loopback, and prints the table of docs/performance.md.
#
#   benches/run.sh MIRROR [CASE...]      cases: runfile components conda wheels first shim scan output ranges memory
#
# MIRROR is a folder laid out as NVIDIA's server, with a catalog.tsv, that holds CUDA 12.4.1 as a
# runfile and as component archives. Needs nginx, curl, igzip, xz, hyperfine, direnv, micromamba,
# uv, pixi, rustup, jq and GNU time. CUDAUP names the executable [target/release/cudaup].
set -euo pipefail

mirror=$(realpath "$1")
shift
[ $# -gt 0 ] || set -- runfile components conda wheels first shim scan output ranges memory
cudaup=$(realpath "${CUDAUP:-$(dirname "$0")/../target/release/cudaup}")
work=$(mktemp -d "${TMPDIR:-/var/tmp}/cudaup-bench.XXXXXX")
port=${PORT:-18470} runs=${RUNS:-3}
runfile=$(cd "$mirror" && echo compute/cuda/12.4.1/local_installers/*.run)
url=http://127.0.0.1:$port capped=http://127.0.0.1:$((port + 1))
export CUDAUP_HOME=$work/out/store CUDAUP_NVIDIA_MIRROR=$url CUDAUP_CATALOG=$mirror/catalog.tsv CUDAUP_HOST_COMPILER=none

cat >"$work/nginx.conf" <<EOF
user $(id -un); pid nginx.pid; error_log stderr crit; events {}
http {
    access_log off; sendfile on; root "$mirror"; autoindex on;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:$port; location /work/ { alias "$work/"; } }
    server { listen 127.0.0.1:$((port + 1)); limit_rate 30m; }
}
EOF
nginx -p "$work" -c nginx.conf -e stderr
trap 'kill "$(cat "$work/nginx.pid")"; rm -rf "$work"' EXIT

# Prints the median seconds and the peak MB of a command that starts in an empty folder.
measure() {
    for _ in $(seq "$runs"); do
        rm -rf "$work/out" && mkdir "$work/out" && sync
        (cd "$work/out" && command time -o "$work/time" -f '%e %M' bash -eo pipefail -c "$1" >"$work/log" 2>&1) || { cat "$work/log" >&2 && exit 1; }
        cat "$work/time"
    done | sort -n | awk '{ seconds[NR] = $1; if ($2 > peak) peak = $2 } END { print seconds[int((NR + 1) / 2)], int(peak / 1000) }'
}

# row WORK BASELINE_NAME BASELINE OURS UNIT, each result being a time and, if known, a peak
row() {
    awk -v work="$1" -v name="$2" -v unit="$5" '
        function cell(time, peak) { return sprintf("%.2f %s%s", time, unit, peak ? ", " peak " MB" : "") }
        NR == 1 { base = $1; theirs = cell($1, $2) }
        NR == 2 { printf "| %s | %s | %s | %s | %.2f |\n", work, name, theirs, cell($1, $2), $1 / base }' <<<"$3"$'\n'"$4"
}

bench_runfile() {
    local ours by_hand streamed offset
    offset=$(($(stat -c %s "$mirror/$runfile") - $(grep -am1 '^filesizes=' "$mirror/$runfile" | tr -dc 0-9)))
    by_hand=$(measure "curl -sfo r.run $url/$runfile; sha256sum r.run; sh r.run --noexec --target x; mkdir p; for d in x/builds/{cuda_,lib}*; do cp -a \$d/. p; done")
    streamed=$(measure "curl -sf -r $offset- $url/$runfile | igzip -d | tar -x")
    ours=$(measure "'$cudaup' install 12.4.1 --source runfile")
    row Runfile "curl, sha256sum, sh --noexec, cp" "$by_hand" "$ours" s
    row Runfile "curl, igzip, tar; no checksum" "$streamed" "$ours" s
}

bench_components() {
    local theirs ours
    jq -r '[.[]["linux-x86_64"]? | select(.)] | sort_by(-(.size | tonumber))[].relative_path' "$mirror/compute/cuda/redist/redistrib_12.4.1.json" >"$work/archives"
    theirs=$(measure "xargs -P 2 -I {} sh -c 'curl -sf $url/compute/cuda/redist/{} | tar -xJ' <'$work/archives'")
    ours=$(measure "'$cudaup' install 12.4.1 --source redist")
    row Components "curl and tar -xJ, two at a time" "$theirs" "$ours" s
}

# Not on loopback: both sides read the real channel, with no cache.
bench_conda() {
    local theirs ours
    theirs=$(measure "HOME=\$PWD micromamba create -yq -r \$PWD/root -p \$PWD/env -c conda-forge cuda-version=12.4 cuda-nvcc-impl=12.4.131 cuda-driver-dev")
    ours=$(measure "'$cudaup' install 12.4.1 --source conda-forge --profile minimal")
    row "minimal from conda-forge" "micromamba create" "$theirs" "$ours" s
}

# Both sides read the same five wheels from a copy of the index, so that the network's moods stay out.
bench_wheels() {
    local theirs ours wheels index=$url/work/wheels/pypi
    (cd "$work" && "$cudaup" mirror wheels 13.4.3 --source pypi --profile minimal 2>"$work/log") || { cat "$work/log" >&2 && exit 1; }
    wheels=$(cd "$work/wheels/pypi" && echo nvidia-*)
    uv venv -q "$work/venv"
    theirs=$(measure "uv pip install -q --no-cache --no-deps --python '$work/venv' --target site --default-index $index $wheels")
    ours=$(measure "CUDAUP_PYPI_MIRROR=$index '$cudaup' install 13.4.3 --source pypi --profile minimal")
    row "minimal from wheels" "uv pip install --no-cache" "$theirs" "$ours" s
}

# From an empty store or cache to the first answer of nvcc, with the trial of the host compiler. Both read the real channel.
bench_first() {
    local theirs ours
    theirs=$(measure "PIXI_CACHE_DIR=\$PWD pixi exec -s cuda-nvcc=12.4 nvcc --version")
    ours=$(measure "env -u CUDAUP_HOST_COMPILER CUDAUP_SOURCE=conda-forge '$cudaup' run 12.4 -- nvcc --version")
    row "First run of nvcc" "pixi exec" "$theirs" "$ours" s
}

# The median milliseconds of the first command, less those of the second if there is one.
milliseconds() {
    hyperfine -N --warmup 10 --runs 40 --export-json "$work/times.json" "$@" >/dev/null 2>&1
    jq '(.results[0].median - (.results[1].median // 0)) * 1000' "$work/times.json"
}

median() {
    jq -s 'sort | .[length / 2 | floor]' "$work/$1.ms"
}

# The milliseconds of one prompt in bash, as the mean of many.
quiet_prompt() {
    # shellcheck disable=SC2016 # the inner shell expands these
    bash -c 'eval "$("$1" hook bash)"; sleep 0.05; _cudaup_refresh; start=$EPOCHREALTIME
        for _ in {1..200}; do _cudaup_refresh; done
        awk "BEGIN { print ($EPOCHREALTIME - $start) * 1000 / 200 }"' bash "$cudaup"
}

# Short rounds that take turns, because a machine's speed drifts by more than the times that are compared.
# The baselines always run at the top of the project.
time_shim_and_hook() {
    rm -f "$work"/*.ms
    for _ in $(seq 25); do
        (cd "$project" && milliseconds "$(type -P cargo) --version" "$(rustup which cargo) --version") >>"$work/proxy.ms"
        milliseconds "$CUDAUP_HOME/shims/nvcc" "$CUDAUP_HOME/toolkits/12.4.1/bin/nvcc" >>"$work/shim.ms"
        (cd "$project" && eval "$(direnv export bash 2>/dev/null)" && milliseconds "direnv export bash") >>"$work/direnv.ms"
        quiet_prompt >>"$work/hook.ms"
    done
    row "Time that a shim adds$1" "rustup's proxy" "$(median proxy)" "$(median shim)" ms
    row "A prompt where nothing changed$1" "direnv export bash" "$(median direnv)" "$(median hook)" ms
}

bench_shim() (
    project=$work/out/project
    rm -rf "$work/out" && mkdir -p "$project" && cd "$project"
    "$cudaup" use 12.4 --profile minimal --source conda-forge 2>/dev/null
    matrix=()
    for version in 12.4 12.1 12.2 12.8 12.9 13.1 13.2 12.1.1 12.4.1 12.8.1 12.9.1 13.1.1; do
        matrix+=("$version") && "$cudaup" lock "${matrix[@]}" --source conda-forge 2>/dev/null
        [ "$(stat -c %s cudaup.lock)" -lt 70000 ] || break
    done
    [ "$(stat -c %s cudaup.lock)" -ge 70000 ]
    # A target that does nothing, so that the difference is not lost in its own time.
    cp --remove-destination "$(type -P true)" "$CUDAUP_HOME/toolkits/12.4.1/bin/nvcc"
    export XDG_DATA_HOME=$work/out/data
    echo 'export A=1' >.envrc && direnv allow
    sync && time_shim_and_hook ""

    for minor in $(seq 49); do cp -al "$CUDAUP_HOME/toolkits/12.4.1" "$CUDAUP_HOME/toolkits/11.$minor.0"; done
    site=.venv/lib/python3.11/site-packages
    mkdir -p "$site"/package{1..500} && touch .venv/pyvenv.cfg
    for wheel in cublas cuda_cupti cuda_nvrtc cuda_runtime cudnn cufft curand cusolver cusparse nccl nvjitlink nvtx; do
        mkdir -p "$site/nvidia/$wheel"/{include,lib} "$site/nvidia_${wheel}_cu12-1.0.dist-info"
    done
    export VIRTUAL_ENV=$project/.venv
    "$cudaup" install 2>/dev/null
    mkdir -p "$(seq -s / 40)" && cd "$(seq -s / 40)"
    sync && time_shim_and_hook ", crowded"
)

# 100,000 files of 4 kB in 1,000 folders, all of them sources, beside an ignore file of 100 patterns.
bench_scan() (
    mkdir -p "$work/tree" && cd "$work/tree"
    { echo '#include <cublas_v2.h>' && seq -f 'int function%g(int argument);' 130; } >one
    mkdir -p 0 && for file in $(seq 100); do cp one "0/$file.cu"; done
    for folder in $(seq 999); do cp -r 0 "$folder"; done
    seq -f '*.ending%g' 100 >.gitignore
    theirs=$(measure "grep -rl cusparse '$work/tree' || :")
    row "Scan of 100,000 sources" "grep -r" "$theirs" "$(measure "cd '$work/tree' && '$cudaup' suggest")" s

    mkdir ../small && mv {1..20} .gitignore ../small && cd ../small
    echo 'FROM nvidia/cuda:12.4.1-devel-ubuntu22.04' >Dockerfile
    "$cudaup" run -- true 2>/dev/null
    row "Start of run, 2,000 files and no pin" "cudaup exec" "$(milliseconds "$cudaup exec 12.4 -- true")" "$(milliseconds "$cudaup run -- true")" ms
)

# 1 GB of text, in turns with `exec`.
bench_output() (
    mkdir -p "$work/output" && cd "$work/output"
    "$cudaup" use 12.4 --profile minimal 2>/dev/null
    export CUDAARCHS=80
    head -c 1000000000 <(yes "a line of a log that is not long") >../text
    for sink in 'a pipe:| cat >/dev/null' 'a file:>out'; do
        rm -f "$work"/{run,exec}.ms
        for _ in $(seq 15); do
            for how in exec run; do
                rm -f out
                command time -ao "$work/$how.ms" -f %e sh -c "'$cudaup' $how -- cat ../text ${sink#*:}"
            done
        done
        row "1 GB through run into ${sink%%:*}" "cudaup exec" "$(median exec)" "$(median run)" s
    done
)

bench_ranges() {
    local theirs ours
    theirs=$(runs=1 measure "curl -sfo r.run $capped/$runfile")
    ours=$(runs=1 measure "CUDAUP_NVIDIA_MIRROR=$capped '$cudaup' install 12.4.1 --source runfile")
    row "Runfile at 30 MiB/s a connection" "curl, download only" "$theirs" "$ours" s
}

# The peak MB of installing a runfile that is made of these payloads.
peak_of() {
    { printf '#!/bin/sh\nskip="3"\nfilesizes="%s"\n' "$(stat --printf '%s ' "$@")" && cat "$@"; } >"$work/r.run"
    runs=1 measure "'$cudaup' install --from $url/work/r.run --profile minimal" | cut -d ' ' -f 2
    rm "$work/r.run"
}

bench_memory() {
    local once more_bytes more_files
    tail -c "$(grep -am1 '^filesizes=' "$mirror/$runfile" | tr -dc 0-9)" "$mirror/$runfile" >"$work/toolkit.gz"
    tar -C "$work" -c --transform 's,.*,builds/libcublas/padding,' toolkit.gz | igzip -1 >"$work/padding.gz"
    once=$(peak_of "$work/toolkit.gz")
    more_bytes=$(peak_of "$work/toolkit.gz" "$work/padding.gz"{,,,,,,,,})
    more_files=$(peak_of "$work/toolkit.gz"{,,,,,,,,,})
    row "Peak memory, ten times the bytes" "cudaup on the usual runfile" "$once" "$more_bytes" MB
    row "Peak memory, ten times the bytes and files" "cudaup on the usual runfile" "$once" "$more_files" MB
}

printf '| Work | Baseline | Its result | cudaup | Ratio |\n|---|---|---|---|---|\n'
for name; do
    "bench_$name"
done
