#!/usr/bin/env bash
# values.sh BUILD_DIR [structural|operations|trees|sprig]...: regions, closures and structural
# operations, the last beside whichever ocamlopt is on the path.
set -euo pipefail
export LC_ALL=C

build=$1
shift
here=$(dirname "$0")
programs=$build/tests/bench
rounds=${ROUNDS:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

structural() {
    local shape round
    cp "$here/values/values.ml" "$scratch"
    (cd "$scratch" && ocamlopt -w -a values.ml -o peer)
    echo "Nanoseconds a call, best of $rounds interleaved runs, beside OCaml $(ocamlopt -version)"
    printf '%-9s %-12s %10s %10s %8s\n' shape operation libhrt OCaml speed-up
    for shape in list tree records shuffled floats key; do
        for ((round = 0; round < rounds; round++)); do
            echo "$("$programs/bench-values" "$shape") $("$scratch/peer" "$shape")"
        done | awk -v shape="$shape" '
            { for (i = 1; i <= NF; i++) if (NR == 1 || $i < best[i]) best[i] = $i }
            END {
                count = split("compare hash serialize deserialize", names)
                for (i = 1; i <= count; i++)
                    printf "%-9s %-12s %10.0f %10.0f %7.1fx\n", shape, names[i], best[i],
                        best[i + count], best[i + count] / best[i]
            }'
    done
}

operations() {
    printf '%-44s %9s %9s\n' Nanoseconds plain checking
    "$programs/bench-operations" >"$scratch/plain"
    HRT_OPTIONS=check_regions "$programs/bench-operations" | awk '{ printf "%9s\n", $NF }' |
        paste -d ' ' "$scratch/plain" -
}

seconds() {
    local TIMEFORMAT=%R
    { time "$@" >/dev/null 2>&1; } 2>&1
}

trees() {
    local round
    echo "binary-trees 20 288 --regions against a bare arena: ratio, and the seconds of each"
    for ((round = 0; round < 3 * rounds; round++)); do
        echo "$(seconds "$programs/binary-trees" 20 288 --regions)" \
            "$(seconds "$programs/collector/trees-arena" 20 288)"
    done | awk '{ printf "%.2fx %s %s\n", $1 / $2, $1, $2 }' | sort -n | awk '
        { row[NR] = $0 }
        END { print "least  " row[1] "\nmedian " row[int((NR + 1) / 2)] "\nmost   " row[NR] }'
}

sprig() {
    echo "Ten million tail calls in Sprig"
    local TIMEFORMAT='%R seconds'
    time "$build/runtime/examples/sprig" --stats \
        "$here/../../runtime/examples/sprig/programs/loop.sprig" >/dev/null
}

(($#)) || set -- structural operations trees sprig
for name; do
    case $name in
    structural | operations | trees | sprig) "$name" ;;
    *) echo "unknown benchmark: $name" >&2 && exit 2 ;;
    esac
done
