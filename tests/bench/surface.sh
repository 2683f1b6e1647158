#!/usr/bin/env bash
# surface.sh BUILD_DIR [hrt|ocaml|crowd [OBJECTS...]]: every command and source, in milliseconds,
# beside the limit of reading the dump once. Each figure is the best of $ROUNDS runs (default 3).
set -euo pipefail
export LC_ALL=C

build=$1
heapscope=$build/tui/heapscope
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# time_of LABEL COMMAND...
time_of() {
    local round start elapsed best=0
    for ((round = 0; round < ${ROUNDS:-3}; round++)); do
        start=${EPOCHREALTIME/./}
        "${@:2}" >/dev/null
        elapsed=$((${EPOCHREALTIME/./} - start))
        best=$((best == 0 || elapsed < best ? elapsed : best))
    done
    printf '%s\t%s\n' "$1" "$best"
}

# start_program KIND OBJECTS
start_program() {
    case $1 in
    hrt) exec "$build/runtime/examples/leaky-cache" --entries $(($2 * 4 / 9)) --idle ;;
    ocaml) exec "$scratch/service" "$2" ;;
    crowd) exec "$build/tests/bench/crowd" "$2" ;;
    esac
}

time_commands() {
    local core=$1 command format largest
    largest=$("$heapscope" top -n 1 --json "$core" | grep -o '0x[0-9a-f]*' | sed -n 1p)
    time_of 'read the file' dd "if=$core" bs=256K status=none
    for command in check summary roots regions threads blocks top leaks; do
        time_of "$command" "$heapscope" "$command" "$core"
        time_of "$command --json" "$heapscope" "$command" --json "$core"
    done
    time_of 'top --group type' "$heapscope" top --group type "$core"
    time_of 'top --group root' "$heapscope" top --group root "$core"
    time_of show "$heapscope" show "$core" "$largest"
    time_of path "$heapscope" path "$core" "$largest"
    time_of 'find --string' "$heapscope" find --string 4242 "$core"
    time_of 'find --word' "$heapscope" find --word "$largest" "$core"
    time_of diff "$heapscope" diff "$core" "$core"
    for format in heapsnapshot csv folded dot; do
        time_of "export $format" "$heapscope" export --format "$format" -o /dev/null "$core"
    done
}

# time_size KIND OBJECTS
time_size() {
    local core=$scratch/core pid
    coproc program { start_program "$1" "$2"; }
    pid=$!
    read -r <&"${program[0]}"
    time_of capture "$heapscope" capture --pid "$pid" -o "$core"
    time_of 'summary, live' "$heapscope" summary --pid "$pid"
    gcore -o "$scratch/gcore" "$pid" >/dev/null 2>&1
    kill "$pid"
    wait "$pid" || true
    time_of 'summary, gcore' "$heapscope" summary "$scratch/gcore.$pid"
    rm "$scratch/gcore.$pid"
    zstd -q -f -1 -T0 "$core"
    time_of 'summary, zstd' "$heapscope" summary "$core.zst"
    time_commands "$core"
    "$build/tests/bench/calls" "$core" | sed 's/\t/, us&/'
}

# time_kind KIND OBJECTS...
time_kind() {
    local size
    printf '\n%-20s' "$1"
    printf '%12s' "${@:2}"
    echo
    for size in "${@:2}"; do
        time_size "$1" "$size"
    done | awk -F '\t' '!($1 in row) { order[++count] = $1 }
        { row[$1] = row[$1] sprintf("%12.1f", $2 / 1000) }
        END { for (i = 1; i <= count; i++) printf "%-20s%s\n", order[i], row[order[i]] }'
}

cp "$(dirname "$0")/surface/service.ml" "$scratch"
ocamlopt -g -o "$scratch/service" "$scratch/service.ml"
if (($# > 2)); then
    time_kind "${@:2}"
    exit
fi
for kind in ${2:-hrt ocaml crowd}; do
    if [[ $kind == crowd ]]; then
        time_kind crowd 20000 200000
    else
        time_kind "$kind" 10000 1000000 10000000
    fi
done
