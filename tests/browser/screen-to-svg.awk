# Turns the output of `tmux capture-pane -e -N` into SVG. Run it with LC_ALL=C and -v columns=N;
# -v light=1 gives a white background. Every character is taken to be one column wide.
BEGIN {
    cell_width = 9
    cell_height = 19
    margin = 12
    paper = light ? "#ffffff" : "#14161b"
    default_ink = light ? "#1f2328" : "#dde1e6"
    split("▏ ▎ ▍ ▌ ▋ ▊ ▉ █", glyphs, " ")
    for (i in glyphs) eighths_wide[glyphs[i]] = i
    split("▁ ▂ ▃ ▄ ▅ ▆ ▇", glyphs, " ")
    for (i in glyphs) eighths_tall[glyphs[i]] = i
    # Where the arms of each box-drawing character point: left, right, up, down.
    arms["─"] = "lr"; arms["│"] = "ud"; arms["┌"] = "dr"; arms["├"] = "udr"
    arms["└"] = "ur"; arms["┘"] = "ul"; arms["╵"] = "u"
    entity["&"] = "&amp;"; entity["<"] = "&lt;"; entity[">"] = "&gt;"
    reset()
}

function reset() { ink = default_ink; fill = ""; bold = 0; reverse = 0 }

function cube_level(step) { return step ? 55 + 40 * step : 0 }

function color(number,    grey) {
    if (number >= 232) {
        grey = 8 + 10 * (number - 232)
        return sprintf("#%02x%02x%02x", grey, grey, grey)
    }
    number -= 16
    return sprintf("#%02x%02x%02x", cube_level(int(number / 36)), cube_level(int(number / 6) % 6),
                   cube_level(number % 6))
}

function set_style(parameters,    codes, count, i) {
    count = split(parameters == "" ? "0" : parameters, codes, ";")
    for (i = 1; i <= count; i++) {
        if (codes[i] == 0) reset()
        else if (codes[i] == 1) bold = 1
        else if (codes[i] == 7) reverse = 1
        else if (codes[i] == 38) ink = color(codes[i += 2])
        else if (codes[i] == 48) fill = color(codes[i += 2])
        else if (codes[i] == 39) ink = default_ink
        else if (codes[i] == 49) fill = ""
    }
}

function box(x, y, width, height, paint) {
    return sprintf("<rect x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\" fill=\"%s\"/>", x, y, width,
                   height, paint)
}

# Blocks and lines are drawn as shapes, since fonts leave gaps between them.
function shape(glyph, count, x, y, paint,    size, left, right, top, bottom, result) {
    if (glyph in eighths_wide)
        return box(x, y + 3, cell_width * (count - 1 + eighths_wide[glyph] / 8), cell_height - 6, paint)
    if (glyph in eighths_tall) {
        size = cell_height * eighths_tall[glyph] / 8
        return box(x, y + cell_height - size, cell_width * count, size, paint)
    }
    left = arms[glyph] ~ /l/ ? 0 : 4
    right = arms[glyph] ~ /r/ ? cell_width * count : 5
    top = arms[glyph] ~ /u/ ? 0 : 9
    bottom = arms[glyph] ~ /d/ ? cell_height : 10
    result = box(x + left, y + 9, right - left, 1, paint)
    return arms[glyph] ~ /[ud]/ ? result box(x + 4, y + top, 1, bottom - top, paint) : result
}

function is_shape(glyph) { return glyph in eighths_wide || glyph in eighths_tall || glyph in arms }

function left_of(cell) { return margin + cell * cell_width }

function word_at(word, cell, y, paint) {
    if (word == "") return ""
    return sprintf("<text x=\"%d\" y=\"%d\" fill=\"%s\"%s>", left_of(cell), y + 14, paint,
                   bold ? " font-weight=\"bold\"" : "") word "</text>"
}

# Draws a stretch of one style. Each word has its own position, so that any font lines up.
function draw(text,    y, paint, back, start, glyph, count, word, word_start, marks) {
    y = margin + (NR - 1) * cell_height
    paint = reverse ? (fill ? fill : paper) : ink
    back = reverse ? ink : fill
    word_start = start = column
    while (match(text, /^([\001-\177]|[\300-\377][\200-\277]*)/)) {
        glyph = substr(text, 1, RLENGTH)
        count = 0
        do {
            text = substr(text, length(glyph) + 1)
            count++
        } while ((glyph == "█" || glyph == "─") && index(text, glyph) == 1)
        if (is_shape(glyph)) marks = marks shape(glyph, count, left_of(column), y, paint)
        column += count
        if (is_shape(glyph) || glyph == " ") {
            marks = marks word_at(word, word_start, y, paint)
            word = ""
            word_start = column
        } else word = word (glyph in entity ? entity[glyph] : glyph)
    }
    if (back && column > start)
        body = body box(left_of(start), y, (column - start) * cell_width, cell_height, back)
    body = body marks word_at(word, word_start, y, paint)
}

{
    column = 0
    line = $0
    while (match(line, /\033\[[0-9;]*m/)) {
        before = substr(line, 1, RSTART - 1)
        parameters = substr(line, RSTART + 2, RLENGTH - 3)
        line = substr(line, RSTART + RLENGTH)
        draw(before)
        set_style(parameters)
    }
    draw(line)
    body = body "\n"
}

END {
    width = 2 * margin + columns * cell_width
    height = 2 * margin + NR * cell_height
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" width=\"%d\"", width, height, width
    print " font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\" font-size=\"15\">"
    printf "<rect width=\"%d\" height=\"%d\" rx=\"8\" fill=\"%s\"/>\n", width, height, paper
    print "<g shape-rendering=\"crispEdges\">"
    print body "</g></svg>"
}
