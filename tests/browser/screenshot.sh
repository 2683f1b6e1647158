#!/usr/bin/env bash
# Regenerates docs/screenshot.svg and docs/screenshot.txt: the browser, on the example service.
# Usage: tests/browser/screenshot.sh [BUILD_DIR [OUTPUT_DIR]]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$(realpath "${1:-$here/../../build}")
output=${2:-$here/../../docs}
columns=100
lines=33

scratch=$(mktemp -d)
terminal() { LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$scratch/socket" "$@"; }
clean_up() {
    terminal kill-server 2>/dev/null || true
    kill "${service:-}" 2>/dev/null || true
    rm -rf "$scratch"
}
trap clean_up EXIT

# Waits until a command's output matches a pattern.
await() {
    local pattern=$1
    shift
    for _ in $(seq 600); do
        if grep -q "$pattern" <<<"$("$@")"; then
            return
        fi
        sleep 0.1
    done
    echo "screenshot.sh: \"$pattern\" never appeared in the output of $*" >&2
    exit 1
}

touch "$scratch/log"
PATH=$build/runtime/examples leaky-cache --entries 100000 >"$scratch/log" &
service=$!
await ready cat "$scratch/log"
terminal new-session -d -x "$columns" -y "$lines" \
    env -u NO_COLOR TERM=screen-256color "$build/tui/heapscope" --pid "$service" \; \
    set status off \; resize-window -x "$columns" -y "$lines"
await pending_traces terminal capture-pane -p

# A few more captures give the sparkline something to show.
for _ in $(seq 14); do
    sleep 0.7
    terminal send-keys u
done
sleep 1
await pending_traces terminal capture-pane -p

terminal capture-pane -p >"$output/screenshot.txt"
terminal capture-pane -p -e -N |
    LC_ALL=C awk -v columns="$columns" -f "$here/screen-to-svg.awk" >"$output/screenshot.svg"
