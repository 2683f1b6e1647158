#!/usr/bin/env bash
# analysis.sh BUILD_DIR [devtools|scaling|commands [SHAPE...]]: whole processes, from file to answer.
#   devtools  `top` beside DevTools' engine on our export of the same heap
#   scaling   `top` at $OBJECTS (5 million) and ten times as many, with its memory
#   commands  the other analyses beside `top`
# Each time is the best of $ROUNDS (3). With $HEAPS set, dumps are kept in that directory.
set -euo pipefail
export LC_ALL=C
source .ci/lib.sh
source tests/analysis/peers.sh

build=$1
heapscope=$build/tui/heapscope
objects=${OBJECTS:-5000000}
rounds=${ROUNDS:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
heaps=${HEAPS:-$scratch}

# heap_of SHAPE OBJECTS: prints the name of the dump.
heap_of() {
    local file=$heaps/$1-$2.core
    [[ -e $file ]] || make_heap "$build" "$1" "$2" "$file" || return
    echo "$file"
}

# milliseconds COMMAND...
milliseconds() {
    local round start elapsed best=0
    for ((round = 0; round < rounds; round++)); do
        start=${EPOCHREALTIME/./}
        "$@" >/dev/null || return
        elapsed=$((${EPOCHREALTIME/./} - start))
        best=$((best == 0 || elapsed < best ? elapsed : best))
    done
    echo $((best / 1000))
}

# The peak of memory that is not a mapped file, in bytes. No counter keeps it, so it is sampled.
# peak_anonymous COMMAND...
peak_anonymous() {
    local peak=0 status
    "$@" >/dev/null &
    while status=$(<"/proc/$!/status") && [[ $status =~ RssAnon:[[:space:]]*([0-9]+) ]]; do
        peak=$((BASH_REMATCH[1] > peak ? BASH_REMATCH[1] : peak))
    done 2>/dev/null
    wait "$!" && echo $((peak * 1024))
}

ratio() {
    awk "BEGIN { printf \"%.1f\", $1 / $2 }"
}

# DevTools' time leaves out starting node and its workers.
bench_devtools() {
    local prefix shape heap round ours theirs time
    prefix=$(devtools_prefix)
    (($# > 0)) || set -- mixed ocaml
    printf '\n%-12s%10s%10s%14s%8s\n' shape objects 'top, ms' 'DevTools, ms' ratio
    for shape; do
        heap=$(heap_of "$shape" "$objects")
        "$heapscope" export "$heap" -o "$scratch/heap.heapsnapshot"
        ours=0
        theirs=0
        for ((round = 0; round < rounds; round++)); do
            time=$(milliseconds "$heapscope" top "$heap")
            ours=$((ours == 0 || time < ours ? time : ours))
            time=$(node tests/analysis/devtools.mjs "$prefix" "$scratch/heap.heapsnapshot")
            theirs=$((theirs == 0 || time < theirs ? time : theirs))
        done
        printf '%-12s%10s%10s%14s%8s\n' "$shape" "$objects" "$ours" "$theirs" "$(ratio "$theirs" "$ours")"
    done
}

bench_scaling() {
    local shape count heap peak times bytes
    (($# > 0)) || set -- mixed ocaml list list-first array shuffled dense
    printf '\n%-12s%14s%14s%8s%18s\n' shape "$objects, ms" "${objects}0, ms" ratio 'bytes an object'
    for shape; do
        times=()
        bytes=()
        for count in "$objects" "${objects}0"; do
            heap=$(heap_of "$shape" "$count")
            peak=$(peak_anonymous "$heapscope" top "$heap")
            bytes+=("$(ratio "$peak" "$count")")
            times+=("$(milliseconds "$heapscope" top "$heap")")
        done
        rm -f "$scratch"/*.core
        printf '%-12s%14s%14s%8s%9s%9s\n' "$shape" "${times[@]}" "$(ratio "${times[1]}" "${times[0]}")" "${bytes[@]}"
    done
}

bench_commands() {
    local shape heap format
    (($# > 0)) || set -- mixed ocaml
    for shape; do
        heap=$(heap_of "$shape" "$objects")
        printf '\n%s, %s objects, ms\n' "$shape" "$objects"
        printf '%-22s%8s\n' top "$(milliseconds "$heapscope" top "$heap")" \
            'top --group type' "$(milliseconds "$heapscope" top --group type "$heap")" \
            leaks "$(milliseconds "$heapscope" leaks "$heap")" \
            'diff of two' "$(milliseconds "$heapscope" diff "$heap" "$heap")"
        for format in heapsnapshot csv folded; do
            printf '%-22s%8s\n' "export $format" \
                "$(milliseconds "$heapscope" export --format "$format" -o /dev/null "$heap")"
        done
    done
}

for part in ${2:-devtools scaling commands}; do
    "bench_$part" "${@:3}"
done
