#!/usr/bin/env bash
# browser.sh BUILD_DIR [HEAP...]: the browser's first screens, views and keys on 10 million objects.
# A HEAP is cache, ocaml or arrays (all by default). Each figure is the best of $ROUNDS runs.
set -euo pipefail
export LC_ALL=C

here=$(dirname "$(realpath "$0")")
build=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# capture FILE PROGRAM...: of a program that says when it is ready.
capture() {
    coproc program { exec "${@:2}"; }
    read -r <&"${program[0]}"
    "$build/tui/heapscope" capture --pid $! -o "$scratch/$1" >/dev/null
    kill $!
    wait $! || true
}

views=(object $'\n' path p referrers hr tree Ot 'tree, 2 levels down' $'\n\n' types OT
    instances $'j\n' roots Oo regions OR 'heap map' Ob stacks OS findings 'O!' leaks OL)
lists=('key in fields' $':boxes\n' 'key in instances' $'T/box\n\n')

# type_into CORE [NAME KEYS]...
type_into() {
    "$build/tests/bench/bench-typist" "$build/tui/heapscope" "$scratch/$1" "${@:2}" | sed "s/^/$1\t/"
}

(($# > 0)) || set -- cache ocaml arrays
for heap; do
    case $heap in
    cache) capture cache "$build/runtime/examples/leaky-cache" --entries 4450000 --idle ;;
    ocaml)
        cp "$here/surface/service.ml" "$scratch"
        ocamlopt -g "$scratch/service.ml" -o "$scratch/service"
        capture ocaml "$scratch/service" 10000000
        ;;
    arrays)
        "$build/tests/bench/bench-boxes" 10000000 "$scratch/10M-array"
        "$build/tests/bench/bench-boxes" 1000 "$scratch/1k-array"
        ;;
    esac
    for ((round = 0; round < ${ROUNDS:-3}; round++)); do
        if [[ $heap == arrays ]]; then
            type_into 10M-array "${lists[@]}"
            type_into 1k-array "${lists[@]}"
        else
            type_into "$heap" "${views[@]}"
        fi
    done
    rm -f "${scratch:?}"/*
done | awk -F '\t' '
    !($1 in is_heap) { is_heap[$1]; heaps[++heap_count] = $1 }
    !($2 in is_name) { is_name[$2]; names[++name_count] = $2 }
    !(($1, $2) in best) || $3 < best[$1, $2] { best[$1, $2] = $3 }
    END {
        for (row = 0; row <= name_count; row++) {
            printf "%-28s", names[row]
            for (column = 1; column <= heap_count; column++)
                printf "%12s", row ? best[heaps[column], names[row]] : heaps[column]
            print ""
        }
    }'
