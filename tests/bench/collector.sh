#!/usr/bin/env bash
# collector.sh BUILD_DIR [WORKLOAD...]: times libhrt beside its peers, in interleaved rounds.
set -euo pipefail
export LC_ALL=C

build=$1
shift
programs=$build/tests/bench/collector
rounds=${ROUNDS:-5}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Runs one program, and prints its label, its seconds, its checksum and its statistics.
measure() {
    local label=$1 start=$EPOCHREALTIME
    shift
    if "$@" >"$scratch/out" 2>"$scratch/err"; then
        echo "$label start=$start end=$EPOCHREALTIME $(tr ' ' = <"$scratch/out") $(tail -1 "$scratch/err")"
    else
        echo "$label failed=1"
    fi
}

# compare TITLE LABEL=COMMAND...: each row is a program's run of median time, against the first's.
compare() {
    local title=$1 round entry command
    shift
    echo "$title"
    for ((round = 0; round < rounds; round++)); do
        for entry in "$@"; do
            IFS='|' read -ra command <<<"${entry#*=}"
            measure "${entry%%=*}" "${command[@]}"
        done
    done | awk -f "$(dirname "$0")/collector/medians.awk"
}

trees() {
    local ours="$build/tests/bench/binary-trees|20" ocaml=()
    if command -v ocamlopt >/dev/null; then
        cp "$(dirname "$0")/collector/trees.ml" "$scratch"
        (cd "$scratch" && ocamlopt -O3 -unsafe -w -a trees.ml -o trees-ocaml 2>/dev/null)
        ocaml=("ocaml=$scratch/trees-ocaml|20"
            "ocaml-128M-minor=env|OCAMLRUNPARAM=s=16M|$scratch/trees-ocaml|20")
    else
        echo "ocamlopt is missing, so OCaml is left out"
    fi
    compare "binary-trees 20 in 288 MiB" "arena=$programs/trees-arena|20|288" "hrt=$ours|288" \
        "hrt-regions=$ours|288|--regions" "hrt-192MiB=$ours|192" \
        "boehm=$programs/trees-boehm|20|288" "boehm-tuned=$programs/trees-boehm-tuned|20|288" \
        "malloc=$programs/trees-malloc|20|288" "${ocaml[@]}"
}

workload() {
    compare "$1 in $2 MiB" "hrt=$programs/workloads|$1|$2" "boehm=$programs/workloads-boehm|$1|$2" \
        "boehm-tuned=$programs/workloads-boehm-tuned|$1|$2"
}

if ! ninja -C "$build" tests/bench/collector/{trees,workloads}-boehm{,-tuned} >"$scratch/log" 2>&1; then
    cat "$scratch/log" >&2
    echo "Boehm's collector is needed: install libgc-dev, then meson setup --reconfigure" >&2
    exit 1
fi

(($#)) || set -- trees gcbench graph cache fragment threads snapshot
for name in "$@"; do
    # Each heap is three times what the workload keeps alive; GCBench also runs at twice.
    case $name in
    trees) trees ;;
    gcbench) workload gcbench 48 && workload gcbench 32 ;;
    graph) workload graph 138 ;;
    cache) workload cache 102 ;;
    fragment) workload fragment 90 ;;
    threads) workload threads 120 ;;
    snapshot) HRT_OPTIONS=attach "$programs/snapshot-pause" "$scratch/core" ;;
    *) echo "unknown workload: $name" >&2 && exit 2 ;;
    esac
done
