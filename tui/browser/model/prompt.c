#include "prompt.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static size_t start_of_last_character(const char *text) {
    size_t start = 0;
    for (size_t next = 0; text[next];) {
        int size = mblen(text + next, MB_CUR_MAX);
        start = next;
        next += size > 0 ? (size_t)size : 1;
    }
    return start;
}

static size_t start_of_last_word(const char *text) {
    size_t start = strlen(text);
    while (start > 0 && text[start - 1] == ' ') {
        start--;
    }
    while (start > 0 && text[start - 1] != ' ') {
        start--;
    }
    return start;
}

bool prompt_edit(struct prompt *prompt, int key) {
    char *text = prompt->text;
    size_t length = strlen(text);
    key = key == '\t' ? ' ' : key;
    if (key == INPUT_BACKSPACE) {
        text[start_of_last_character(text)] = '\0';
    } else if (key == CONTROL('W')) {
        text[start_of_last_word(text)] = '\0';
    } else if (key == CONTROL('U')) {
        text[0] = '\0';
    } else if (key < INPUT_UP && iswprint((wint_t)key) && length + MB_LEN_MAX < QUERY_SIZE) {
        int size = wctomb(text + length, (wchar_t)key);
        text[size > 0 ? length + (size_t)size : length] = '\0';
    }
    return strlen(text) != length;
}
