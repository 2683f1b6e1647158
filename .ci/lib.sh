# shellcheck shell=bash
# Installing packages and counting results, for ./dev and the checks in .ci. Run from the top.

say() {
    printf '%s\n' "$*" >&2
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

# install_packages PACKAGE...: those that are missing, by their Debian names.
# Sets installed_something if there were any.
install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        say "This needs your system's equivalents of these Debian packages: $*"
        return
    fi
    local package missing=()
    for package; do
        if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
            grep -x installed >/dev/null; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        say "Missing packages, and no sudo. As root: apt-get install ${missing[*]}"
        return 1
    fi
    say "Installing: ${missing[*]}"
    # One unreachable repository fails the update, though the others may have all that we need.
    as_root apt-get update -qq >&2 </dev/null || true
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l apt-get install -y -qq \
        -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" \
        >/dev/null </dev/null || return
    # shellcheck disable=SC2034 # read by the caller
    installed_something=true
}

# conda_prefix NAME SPEC...: installs from conda-forge, once, and prints where.
conda_prefix() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/heapscope/$1
    shift
    if [[ ! -e $prefix/.complete ]]; then
        if ! command -v micromamba >/dev/null; then
            say "micromamba is needed to install $* from conda-forge"
            return 1
        fi
        say "Installing from conda-forge: $*"
        rm -rf "$prefix"
        micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 || return
        touch "$prefix/.complete"
    fi
    printf '%s\n' "$prefix"
}

# tally PASSED FAILED SKIPPED: adds to the totals of .ci/run, if this is part of it.
tally() {
    echo "$*" >>"${HEAPSCOPE_TALLY:-/dev/null}"
}

# Reads lines of "PASSED FAILED SKIPPED" and prints their sum in words.
print_totals() {
    awk '{ passed += $1; failed += $2; skipped += $3 }
        END {
            printf "%d passed, %d failed", passed, failed
            print (skipped ? ", " skipped " skipped" : "")
        }'
}

# Reads Meson's JSON log. Each cmocka case counts as one, and so does any other test program.
count_cases() {
    awk 'function sum(pattern,    rest, found, total) {
            for (rest = $0; match(rest, pattern); rest = substr(rest, RSTART + RLENGTH)) {
                found = substr(rest, RSTART, RLENGTH)
                gsub(/[^0-9]/, "", found)
                total += found
            }
            return total + 0
        }
        {
            p = sum("PASSED  . [0-9]+ test")
            f = sum(" [0-9]+ FAILED TEST")
            s = sum(" [0-9]+ SKIPPED TEST")
            if (/"result": "SKIP"/) s += (s == 0)
            else if (/"result": "OK"/) p += (p + s == 0)
            else f += (f == 0)
            passed += p; failed += f; skipped += s
        }
        END { print passed + 0, failed + 0, skipped + 0 }'
}

# run_suite BUILD_DIR [MESON_TEST_ARGUMENT...]: builds, tests, and prints the totals.
run_suite() {
    local build=$1 status=0 counts
    shift
    rm -f "$build"/meson-logs/suite*
    ninja -C "$build" &&
        meson test -C "$build" --no-rebuild --print-errorlogs --logbase suite "$@" || status=$?
    counts=$(cat "$build"/meson-logs/suite*.json | count_cases) || true
    if ((status != 0)) && [[ $counts == *" 0 "* ]]; then
        counts=${counts/ 0 / 1 }
    fi
    grep -hs 'skipped because' "$build"/meson-logs/suite*.txt | sort -u || true
    tally "$counts"
    print_totals <<<"$counts"
    return "$status"
}

# check LABEL COMMAND...: one result, by the command's exit status.
check() {
    local label=$1
    shift
    if "$@"; then
        echo "ok: $label"
        tally 1 0 0
    else
        echo "FAILED: $label"
        tally 0 1 0
        return 1
    fi
}
