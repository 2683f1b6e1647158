# Reads lines of "LABEL key=value...", and prints each label's fastest run: noise only adds time.
{
    if (!($1 in runs)) {
        labels[++label_count] = $1
    }
    run = ++runs[$1]
    for (field = 2; field <= NF; field++) {
        split($field, pair, "=")
        value[$1, run, pair[1]] = pair[2]
    }
    seconds[$1, run] = value[$1, run, "end"] - value[$1, run, "start"]
    failed[$1] += value[$1, run, "failed"]
}

function fastest_run(label,    run, best) {
    best = 1
    for (run = 2; run <= runs[label]; run++) {
        best = seconds[label, run] < seconds[label, best] ? run : best
    }
    return best
}

END {
    format = "  %-17s %8s %7s %8s %12s %10s %11s\n"
    printf format, "", "seconds", "ratio", "RSS MiB", "collections", "paused ms", "longest ms"
    for (position = 1; position <= label_count; position++) {
        label = labels[position]
        if (failed[label]) {
            printf "  %-17s did not complete\n", label
            status = status || label ~ /^hrt/
            continue
        }
        run = fastest_run(label)
        if (!baseline) {
            baseline = seconds[label, run]
            checksum = value[label, run, "checksum"]
        }
        printf format, label, sprintf("%.3f", seconds[label, run]),
            sprintf("%.2f", seconds[label, run] / baseline), value[label, run, "rss_mib"],
            value[label, run, "collections"], value[label, run, "paused_ms"],
            value[label, run, "longest_ms"]
        if (value[label, run, "checksum"] != checksum) {
            printf "  %s has the wrong checksum\n", label
            status = 1
        }
    }
    exit status
}
