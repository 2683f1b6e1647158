#!/usr/bin/env bash
# How many of 200 randomly timed cores of a sound OCaml program are clean, for each compiler on the
# path or in HEAPSCOPE_OCAML_PREFIXES. It fails if any is called corrupt.
set -euo pipefail

"${1:-build}/tests/ocaml/test_stops" 200 | grep -E '^OCaml|skipped because'
