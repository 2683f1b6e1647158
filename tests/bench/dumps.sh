#!/usr/bin/env bash
# dumps.sh BUILD_DIR [PART...]: figures are medians of several rounds, and ratios to the first.
#   pauses_hrt, pauses_ocaml   a capture's pause beside gcore's, as the target feels them
#   small, large, stacks       commands beside gdb: small dumps, much DWARF, many and deep threads
#   compressed                 opening a compressed core beside the bare decompressor
set -euo pipefail
export LC_ALL=C DEBUGINFOD_URLS=

build=$1
heapscope=$build/tui/heapscope
cache=$build/runtime/examples/leaky-cache
top=$(dirname "$0")/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Reads lines of "LABEL MICROSECONDS", and prints each label's median against the first label's.
medians() {
    awk '!($1 in count) { order[++labels] = $1 }
        {
            for (i = ++count[$1]; i > 1 && time[$1, i - 1] > $2; i--) time[$1, i] = time[$1, i - 1]
            time[$1, i] = $2
        }
        END {
            for (i = 1; i <= labels; i++) {
                median = time[order[i], int((count[order[i]] + 1) / 2)]
                if (i == 1) peer = median
                printf "  %-10s %9.1f ms %6.2f\n", order[i], median / 1000, median / peer
            }
        }'
}

# pause_of LABEL COMMAND...
pause_of() {
    local pause
    echo >&"${stopwatch[1]}"
    read -r pause <&"${stopwatch[0]}"
    "${@:2}" >/dev/null 2>&1
    echo >&"${stopwatch[1]}"
    read -r pause <&"${stopwatch[0]}"
    echo "$1 $pause"
    rm -f "$scratch"/core*
}

# compare_pauses TITLE STOPWATCH ARGUMENT...
compare_pauses() {
    local pid round
    coproc stopwatch { exec "${@:2}"; }
    pid=$!
    # gcore goes last, since it faults in the pages that the target had left untouched.
    for ((round = 0; round < ${ROUNDS:-5}; round++)); do
        pause_of capture "$heapscope" capture --pid "$pid" -o "$scratch/core"
    done >"$scratch/ours"
    for ((round = 0; round < ${ROUNDS:-5}; round++)); do
        pause_of gcore gcore -o "$scratch/core" "$pid"
    done >"$scratch/theirs"
    kill "$pid"
    wait "$pid" || true
    echo "Pause of $1"
    cat "$scratch/theirs" "$scratch/ours" | medians
}

pauses_hrt() {
    local size
    for size in 1 64 1024; do
        compare_pauses "libhrt with $size MiB" "$build/tests/bench/stopwatch" "$size" 0
    done
    compare_pauses "libhrt with 1 MiB and 200 threads" "$build/tests/bench/stopwatch" 1 200
}

pauses_ocaml() {
    local size
    cp "$top/tests/bench/dumps/stopwatch.ml" "$scratch"
    ocamlopt -I +unix unix.cmxa -o "$scratch/stopwatch" "$scratch/stopwatch.ml"
    for size in 1 64 512; do
        compare_pauses "OCaml $(ocamlopt -version) with $size MiB" "$scratch/stopwatch" "$size"
    done
}

# time_of LABEL COMMAND...
time_of() {
    local start=${EPOCHREALTIME/./}
    "${@:2}" >/dev/null 2>&1
    echo "$1 $((${EPOCHREALTIME/./} - start))"
}

# capture PROGRAM ARGUMENT...: into $scratch/core, once it says that it is ready.
capture() {
    coproc target { exec "$@"; }
    local pid=$!
    read -r <&"${target[0]}"
    "$heapscope" capture --pid "$pid" -o "$scratch/core" >/dev/null
    kill "$pid"
    wait "$pid" || true
}

# compare_commands TITLE PROGRAM ROUNDS
compare_commands() {
    local round command
    echo "$1"
    for ((round = 0; round < $3; round++)); do
        time_of gdb gdb -batch -nx "$2" "$scratch/core"
        for command in summary check leaks top roots regions blocks threads; do
            time_of "$command" "$heapscope" "$command" "$scratch/core"
        done
    done | medians
}

small() {
    capture "$cache" --entries 3000 --idle
    compare_commands "leaky-cache with 3,000 entries" "$cache" 15

    cp "$top/tests/bench/surface/service.ml" "$scratch"
    ocamlopt -g -o "$scratch/service" "$scratch/service.ml"
    capture "$scratch/service" 10000
    compare_commands "OCaml with 10,000 objects" "$scratch/service" 15
}

# The types and roots are in the last of its units, far from main.
large() {
    local program=$scratch/large fillers=() count
    cc -g -O1 -fno-eliminate-unused-debug-types -c -o "$scratch/filler.o" \
        "$top/tests/bench/dumps/filler.c"
    cc -g -O2 -D_GNU_SOURCE -Dmain=serve_cache -I"$top"/{runtime,decode}/include -c \
        -o "$scratch/cache.o" "$top/runtime/examples/leaky-cache.c"
    for ((count = 0; count < 3000; count++)); do
        fillers+=("$scratch/filler.o")
    done
    echo 'int serve_cache(int, char **); int main(int c, char **v) { return serve_cache(c, v); }' |
        cc -g -o "$program" -x c - -x none "${fillers[@]}" "$scratch/cache.o" \
            "$build/runtime/libhrt.a" -lm
    capture "$program" --entries 3000 --idle
    compare_commands "leaky-cache in an executable of $(du -m "$program" | cut -f1) MiB" "$program" 3
}

stacks() {
    local program=$build/tests/bench/crowd round
    capture "$program" 20000
    echo "100 threads of 100 frames"
    for ((round = 0; round < 3; round++)); do
        time_of gdb gdb -batch -nx -ex 'thread apply all bt' "$program" "$scratch/core"
        time_of eu-stack eu-stack -n 0 -i -s --core "$scratch/core" -e "$program"
        time_of threads "$heapscope" threads "$scratch/core"
    done | medians
}

compressed() {
    local tool round
    capture "$cache" --entries 400000 --idle
    for tool in zstd lz4 gzip xz; do
        "$tool" -1 -c "$scratch/core" >"$scratch/packed"
        echo "A core of $(du -m --apparent-size "$scratch/core" | cut -f1) MiB, through $tool"
        for ((round = 0; round < ${ROUNDS:-5}; round++)); do
            time_of "$tool" "$tool" -d -c "$scratch/packed"
            time_of summary "$heapscope" summary "$scratch/packed"
            time_of unpacked "$heapscope" summary "$scratch/core"
        done | medians
    done
}

(($# > 1)) || set -- "$build" pauses_hrt pauses_ocaml small large stacks compressed
for part in "${@:2}"; do
    "$part"
done
