#!/usr/bin/env bash
# Times the browser's first screen on 10 million objects, and a key in a long list and a short one.
set -euo pipefail

build=$1
rounds=${ROUNDS:-5}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$build/tests/bench/bench-boxes" 10000000 "$scratch/long.core"
"$build/tests/bench/bench-boxes" 1000 "$scratch/short.core"
# 2.25 objects an entry.
exec {service}< <(exec "$build/runtime/examples/leaky-cache" --entries 4450000 --idle \
    --snapshot "$scratch/cache.core")
read -r -u "$service"
kill $!

typist() { "$build/tests/bench/bench-typist" "$build/tui/heapscope" "$@"; }
lists=($':boxes\n' $'T/box\n\n')
for ((round = 0; round < rounds; round++)); do
    echo "$(typist "$scratch/cache.core") $(typist "$scratch/long.core" "${lists[@]}")" \
        "$(typist "$scratch/short.core" "${lists[@]}")"
done | awk -v rounds="$rounds" '
    function opening(name, at) {
        printf "%-14s %9.1f ms (%4.1f%%) %9.1f ms (%4.1f%%) %11.1f ms\n", name, best[at],
            100 * best[at] / best[at + 2], best[at + 1], 100 * best[at + 1] / best[at + 2], best[at + 2]
    }
    function key(name, long, short) {
        printf "%-14s %13.0f us %13.0f us %7.2fx\n", name, best[long], best[short],
            best[long] / best[short]
    }
    { for (i = 1; i <= NF; i++) if (NR == 1 || $i < best[i]) best[i] = $i }
    END {
        print "Best of " rounds " interleaved runs"
        printf "%-14s %20s %20s %14s\n", "10M objects", "first screen", "overview", "full analysis"
        opening("leaky-cache", 1)
        opening("one array", 4)
        printf "\n%-14s %16s %16s %8s\n", "a key in", "10,000,000 rows", "1,000 rows", "ratio"
        key("fields", 7, 12)
        key("instances", 8, 13)
    }'
