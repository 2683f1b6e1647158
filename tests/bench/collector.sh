#!/usr/bin/env bash
# collector.sh BUILD_DIR [WORKLOAD...]: times libhrt beside its peers, in interleaved rounds.
set -euo pipefail
export LC_ALL=C

build=$1
shift
programs=$build/tests/bench/collector
our_trees="$build/tests/bench/binary-trees|20"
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

# compare TITLE LABEL=COMMAND...: each row is a program's fastest run, against the first's.
compare() {
    local title=$1 round entry command
    shift
    echo "$title"
    for ((round = 0; round < rounds; round++)); do
        for entry in "$@"; do
            IFS='|' read -ra command <<<"${entry#*=}"
            measure "${entry%%=*}" "${command[@]}"
        done
    done | awk -f "$(dirname "$0")/collector/fastest.awk"
}

# Each runs twice in a row, as a virtual machine is slow to hand out memory that was not just in use.
trees() {
    compare "binary-trees 20 in 288 MiB" "arena=$programs/trees-arena|20|288"{,} \
        "hrt=$our_trees|288"{,} "hrt-regions=$our_trees|288|--regions"{,} \
        "hrt-192MiB=$our_trees|192"{,}
}

peers() {
    local ocaml=()
    if command -v ocamlopt >/dev/null; then
        cp "$(dirname "$0")/collector/trees.ml" "$scratch"
        (cd "$scratch" && ocamlopt -O3 -unsafe -w -a trees.ml -o trees-ocaml)
        ocaml=("ocaml-$(ocamlopt -version)=$scratch/trees-ocaml|20"
            "ocaml-128M-minor=env|OCAMLRUNPARAM=s=16M|$scratch/trees-ocaml|20")
    else
        echo "ocamlopt is missing, so OCaml is left out"
    fi
    compare "binary-trees 20 in 288 MiB, on other collectors" "hrt=$our_trees|288" \
        "boehm=$programs/trees-boehm|20|288" "boehm-tuned=$programs/trees-boehm-tuned|20|288" \
        "malloc=$programs/trees-malloc|20|288" "${ocaml[@]}"
}

workload() {
    compare "$1 in $2 MiB" "hrt=$programs/workloads|$1|$2" "boehm=$programs/workloads-boehm|$1|$2" \
        "boehm-tuned=$programs/workloads-boehm-tuned|$1|$2"
}

count_instructions() {
    valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null "$@" 2>&1 |
        awk '/I +refs:/ { gsub(",", ""); print $NF }'
}

# instruments_off USUAL BARE ARGUMENT...: in instructions, as 2% is less than timings vary by.
instruments_off() {
    awk -v name="${1##*/} ${*:3}" -v usual="$(count_instructions "$1" "${@:3}")" \
        -v bare="$(count_instructions "$2" "${@:3}")" \
        'BEGIN { printf "  %-28s %+.2f%%\n", name, 100 * (usual / bare - 1) }'
}

instruments() {
    ninja -C "$build" --quiet tests/bench/collector/{trees,workloads}-bare
    echo "instructions that instruments add while they are off"
    instruments_off "$build/tests/bench/binary-trees" "$programs/trees-bare" 18 72
    instruments_off "$programs"/workloads{,-bare} gcbench 48
    instruments_off "$programs"/workloads{,-bare} graph 138
    instruments_off "$programs"/workloads{,-bare} cache 102
    instruments_off "$programs"/workloads{,-bare} fragment 90
    local usual="$programs/workloads|gcbench|48"
    compare "gcbench in 48 MiB, with instruments" "hrt-bare=$programs/workloads-bare|gcbench|48" \
        "hrt-off=$usual" "hrt-sites=env|HRT_OPTIONS=sites|$usual" \
        "hrt-poison=env|HRT_OPTIONS=poison|$usual"
}

if ! ninja -C "$build" tests/bench/collector/{trees,workloads}-boehm{,-tuned} >"$scratch/log" 2>&1; then
    cat "$scratch/log" >&2
    echo "If these targets are unknown, install libgc-dev and run meson setup --reconfigure" >&2
    exit 1
fi

(($#)) ||
    set -- trees peers gcbench graph cache fragment{,-tight} threads snapshot instruments operations
for name in "$@"; do
    # A heap is three times what the workload keeps alive. GCBench also runs at twice, and fragment
    # at four times, which Boehm's collector needs.
    case $name in
    trees | peers | instruments) "$name" ;;
    gcbench) workload gcbench 48 && workload gcbench 32 ;;
    graph) workload graph 138 ;;
    cache) workload cache 102 ;;
    fragment) workload fragment 120 ;;
    fragment-tight) workload fragment 90 ;;
    threads) workload threads 120 ;;
    snapshot)
        for options in attach attach,no_huge_pages; do
            echo "HRT_OPTIONS=$options"
            HRT_OPTIONS=$options "$programs/snapshot-pause" "$scratch/core" 2> >(grep -v ^warning: >&2)
        done
        ;;
    operations) echo "nanoseconds for each operation" && "$programs/operations" ;;
    *) echo "unknown workload: $name" >&2 && exit 2 ;;
    esac
done
