#!/usr/bin/env bash
# Times compare, hash and serialize beside those of whichever ocamlopt is on the path.
set -euo pipefail

build=$1
rounds=${ROUNDS:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")/values/values.ml" "$scratch"
(cd "$scratch" && ocamlopt -w -a values.ml -o peer)

echo "Nanoseconds a call, best of $rounds interleaved runs, beside OCaml $(ocamlopt -version)"
printf '%-8s %-10s %12s %12s %8s\n' shape operation libhrt OCaml speed-up
for shape in list tree records floats key; do
    for ((round = 0; round < rounds; round++)); do
        echo "$("$build/tests/bench/bench-values" "$shape") $("$scratch/peer" "$shape")"
    done | awk -v shape="$shape" '
        { for (i = 1; i <= 6; i++) if (NR == 1 || $i < best[i]) best[i] = $i }
        END {
            split("compare hash serialize", names)
            for (i = 1; i <= 3; i++)
                printf "%-8s %-10s %12.0f %12.0f %7.1fx\n", shape, names[i], best[i], best[i + 3],
                    best[i + 3] / best[i]
        }'
done
