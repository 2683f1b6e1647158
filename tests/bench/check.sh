#!/usr/bin/env bash
# check.sh BUILD_DIR [SHAPE...]: check on sound heaps of $OBJECTS objects (default 10 million) of
# each runtime, beside the OCaml 5 program's own Gc.full_major. Times are the best of $ROUNDS.
set -euo pipefail
export LC_ALL=C
source .ci/lib.sh

build=$1
heapscope=$build/tui/heapscope
shapes=("${@:2}")
((${#shapes[@]} > 0)) || shapes=(tree list table graph churn)
objects=${OBJECTS:-10000000}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The last of the prefixes that the tests use is the newest.
prefix=${HEAPSCOPE_OCAML_PREFIXES:-$(conda_prefix ocaml-5.3.0 ocaml=5.3.0)}
prefix=${prefix##*:}

microseconds_to_check() {
    local round start elapsed best=0
    for ((round = 0; round < ${ROUNDS:-5}; round++)); do
        start=${EPOCHREALTIME/./}
        "$heapscope" check "$1" >/dev/null
        elapsed=$((${EPOCHREALTIME/./} - start))
        best=$((best == 0 || elapsed < best ? elapsed : best))
    done
    echo "$best"
}

# The least limit on data, in whole bytes an object, under which check succeeds. The limit covers
# all that it allocates, and not the mapped dump.
bytes_an_object() {
    local bytes=1
    until (ulimit -d $((bytes * objects / 1024)) && "$heapscope" check "$1") &>/dev/null; do
        bytes=$((bytes + 1))
    done
    echo "$bytes"
}

# Prints the objects in a core, then the microseconds and bytes that checking it takes.
measure() {
    local count
    count=$("$heapscope" check "$1" | sed -n 's/,//g; s/^Checked \([0-9]*\) .*/\1/p')
    echo "$count $(microseconds_to_check "$1") $(bytes_an_object "$1")"
    rm "$1"
}

measure_shape() {
    local full_major pid
    coproc program { exec "$scratch/shapes" "$1" "$objects"; }
    pid=$!
    read -r <&"${program[0]}"
    gcore -o "$scratch/ocaml" "$pid" &>/dev/null
    echo >&"${program[1]}"
    read -r full_major <&"${program[0]}"
    kill "$pid"
    "$build/tests/bench/check-shapes" "$1" "$objects" "$scratch/hrt"
    echo "$1 $full_major $(measure "$scratch/ocaml.$pid") $(measure "$scratch/hrt")"
}

cp "$(dirname "$0")/check/shapes.ml" "$scratch"
PATH=$prefix/bin:$PATH OCAMLLIB=$prefix/lib/ocaml ocamlopt -o "$scratch/shapes" "$scratch/shapes.ml"
printf '%-6s %13s %9s %6s %19s %19s\n' shape 'full_major ms' 'check ms' ratio \
    'ns/object OCaml hrt' 'B/object OCaml hrt'
for shape in "${shapes[@]}"; do
    measure_shape "$shape" | awk '{ printf "%-6s %13.0f %9.1f %6.2f %14.1f %4.1f %15s %3s\n",
        $1, $2 * 1000, $4 / 1000, $4 / $2 / 1e6, $4 * 1000 / $3, $7 * 1000 / $6, "<" $5, "<" $8 }'
done
