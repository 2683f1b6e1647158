# shellcheck shell=bash
# Heaps of known shapes, and DevTools to compare with. Run from the top, after .ci/lib.sh.

# Installs DevTools' engine from npm, once, and prints where.
devtools_prefix() {
    local version=1.17.0
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/heapscope/devtools-$version
    if [[ ! -e $prefix/.complete ]]; then
        say "Installing from npm: chrome-devtools-mcp@$version"
        npm install --prefix "$prefix" --ignore-scripts --save-exact --no-audit --no-fund --silent \
            "chrome-devtools-mcp@$version" >&2 || return
        touch "$prefix/.complete"
    fi
    printf '%s\n' "$prefix"
}

# make_heap BUILD_DIR SHAPE OBJECTS FILE: a shape of fixtures/shapes.c, or "ocaml" for the mixed
# one built by OCaml. That program is left beside the file, for its symbols.
make_heap() {
    local build=$1 shape=$2 objects=$3 file=$4 directory status=0
    if [[ $shape != ocaml ]]; then
        "$build/tests/analysis/shapes" "$shape" "$objects" "$file"
        return
    fi
    directory=$(dirname "$file")
    if [[ ! -e $directory/shapes ]]; then
        cp tests/analysis/fixtures/shapes.ml "$directory"
        ocamlopt -g -o "$directory/shapes" "$directory/shapes.ml" || return
    fi
    "$build/tui/heapscope" run -o "$file" -- "$directory/shapes" "$objects" >/dev/null || status=$?
    [[ -s $file ]] || return "$status"
}
