#!/usr/bin/env bash
# dumps.sh BUILD_DIR [pauses|small]: a capture's pause beside gcore's, as the target feels them, and
# each command on a small dump beside `gdb -batch`. Figures are medians of interleaved rounds.
set -euo pipefail
export LC_ALL=C DEBUGINFOD_URLS=

build=$1
heapscope=$build/tui/heapscope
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

pauses() {
    local size pid round
    for size in 1 64 1024; do
        coproc stopwatch { exec "$build/tests/bench/stopwatch" "$size"; }
        pid=$!
        for ((round = 0; round < 5; round++)); do
            pause_of gcore gcore -o "$scratch/core" "$pid"
            pause_of capture "$heapscope" capture --pid "$pid" -o "$scratch/core"
        done >"$scratch/times"
        kill "$pid"
        wait "$pid" || true
        echo "Pause of a process with $size MiB of objects"
        medians <"$scratch/times"
    done
}

# time_of LABEL COMMAND...
time_of() {
    local start=${EPOCHREALTIME/./}
    "${@:2}" >/dev/null 2>&1
    echo "$1 $((${EPOCHREALTIME/./} - start))"
}

# compare_commands TITLE PROGRAM CORE
compare_commands() {
    local round command
    echo "$1"
    for ((round = 0; round < 15; round++)); do
        time_of gdb gdb -batch -nx "$2" "$3"
        for command in summary check leaks top roots regions blocks threads; do
            time_of "$command" "$heapscope" "$command" "$3"
        done
    done | medians
}

small() {
    local program=$build/runtime/examples/leaky-cache
    coproc cache { exec "$program" --entries 3000 --idle; }
    read -r <&"${cache[0]}"
    "$heapscope" capture --pid $! -o "$scratch/hrt.core" >/dev/null
    kill $!
    compare_commands "leaky-cache with 3,000 entries" "$program" "$scratch/hrt.core"

    echo 'let kept = List.init 5000 string_of_int let () = exit 1' >"$scratch/kept.ml"
    ocamlopt -g -o "$scratch/kept" "$scratch/kept.ml"
    "$heapscope" run -o "$scratch/ocaml.core" -- "$scratch/kept" >/dev/null || true
    compare_commands "OCaml with 5,000 strings" "$scratch/kept" "$scratch/ocaml.core"
}

if [[ ${2:-pauses} == pauses ]]; then
    pauses
fi
if [[ ${2:-small} == small ]]; then
    small
fi
