#include "terminal.h"

#include "page/print.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termios.h>

enum {
    DEFAULT = -1,
    ESCAPE_DELAY_MILLISECONDS = 25,
};

/* The colours are mid-tones, which read on both light and dark backgrounds. */
static const struct look {
    short of_256[2]; /* foreground and background */
    short of_8[2];
    attr_t with_color;
    attr_t without_color;
} looks[INK_COUNT] = {
    [INK_PLAIN] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_NORMAL, A_NORMAL},
    [INK_DIM] = {{244, DEFAULT}, {DEFAULT, DEFAULT}, A_NORMAL, A_NORMAL},
    [INK_STRONG] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, A_BOLD},
    [INK_GOOD] = {{35, DEFAULT}, {COLOR_GREEN, DEFAULT}, A_BOLD, A_NORMAL},
    [INK_WARNING] = {{166, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, A_NORMAL, A_BOLD},
    [INK_BAD] = {{167, DEFAULT}, {COLOR_RED, DEFAULT}, A_BOLD, A_BOLD},
    [INK_BLUE] = {{32, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_NORMAL, A_NORMAL},
    [INK_TEAL] = {{30, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_NORMAL, A_NORMAL},
    [INK_PURPLE] = {{134, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, A_NORMAL, A_NORMAL},
    [INK_AMBER] = {{172, DEFAULT}, {COLOR_YELLOW, DEFAULT}, A_NORMAL, A_NORMAL},
    [INK_GREEN] = {{71, DEFAULT}, {COLOR_GREEN, DEFAULT}, A_NORMAL, A_NORMAL},
    [INK_TITLE] = {{32, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, A_BOLD},
    [INK_CURSOR] = {{231, 25}, {COLOR_BLACK, COLOR_CYAN}, A_NORMAL, A_REVERSE},
    [INK_BAR] = {{250, 237}, {COLOR_WHITE, COLOR_BLUE}, A_NORMAL, A_REVERSE},
    [INK_BAR_STRONG] = {{231, 237}, {COLOR_WHITE, COLOR_BLUE}, A_BOLD, A_REVERSE | A_BOLD},
    [INK_ALARM] = {{231, 160}, {COLOR_WHITE, COLOR_RED}, A_BOLD, A_BOLD},
    [INK_BANNER] = {{16, 214}, {COLOR_BLACK, COLOR_YELLOW}, A_NORMAL, A_REVERSE | A_BOLD},
};

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT,
                                    SIGBUS, SIGFPE, SIGILL,  SIGSEGV};

/* A process has one terminal, and a signal handler can reach only what is static. */
static struct {
    SCREEN *screen;
    attr_t attributes[INK_COUNT];
    struct termios modes;
    char farewell[256]; /* what undoes our settings, since endwin is not safe in a handler */
    struct sigaction handlers[COUNT_OF(fatal_signals)];
} terminal;

static void restore_handlers(void) {
    for (size_t index = 0; index < COUNT_OF(fatal_signals); index++) {
        sigaction(fatal_signals[index], &terminal.handlers[index], NULL);
    }
}

static void restore_and_die(int signal_number) {
    (void)!write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell));
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal.modes);
    restore_handlers();
    raise(signal_number);
}

static const char *capability(const char *name) {
    const char *sequence = tigetstr(name);
    return sequence && sequence != (const char *)-1 && !strstr(sequence, "$<") ? sequence : "";
}

static void catch_fatal_signals(void) {
    snprintf(terminal.farewell, sizeof terminal.farewell, "%s%s%s%s%s",
             has_mouse() ? "\033[?1006;1000l" : "", capability("sgr0"), capability("cnorm"),
             capability("rmkx"), capability("rmcup"));
    struct sigaction handler = {.sa_handler = restore_and_die};
    sigfillset(&handler.sa_mask);
    for (size_t index = 0; index < COUNT_OF(fatal_signals); index++) {
        if (terminal.handlers[index].sa_handler != SIG_IGN) {
            sigaction(fatal_signals[index], &handler, NULL);
        }
    }
}

static void choose_attributes(void) {
    bool has_color = print_wants_color(stdout) && has_colors() && start_color() == OK &&
                     use_default_colors() == OK;
    for (int ink = 0; ink < INK_COUNT; ink++) {
        const struct look *look = &looks[ink];
        const short *colors = COLORS == 256 ? look->of_256 : look->of_8;
        terminal.attributes[ink] = look->without_color;
        if (has_color && init_pair((short)(ink + 1), colors[0], colors[1]) == OK) {
            terminal.attributes[ink] = look->with_color | (attr_t)COLOR_PAIR(ink + 1);
        }
    }
}

bool terminal_open(void) {
    const char *type = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal.modes) != 0 || !type ||
        !type[0] || strcmp(type, "dumb") == 0) {
        return false;
    }
    for (size_t index = 0; index < COUNT_OF(fatal_signals); index++) {
        sigaction(fatal_signals[index], NULL, &terminal.handlers[index]);
    }
    terminal.screen = newterm(type, stdout, stdin);
    if (!terminal.screen) {
        /* A server often lacks the description of a recent terminal, which will be like xterm. */
        terminal.screen = newterm("xterm-256color", stdout, stdin);
    }
    if (!terminal.screen) {
        return false;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MILLISECONDS);
    typeahead(-1);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    choose_attributes();
    catch_fatal_signals();
    return true;
}

void terminal_close(void) {
    endwin();
    restore_handlers();
    delscreen(terminal.screen);
}

struct area terminal_area(void) {
    return (struct area){.width = getmaxx(stdscr), .height = getmaxy(stdscr)};
}

/* One KEY_MOUSE can stand for several events, such as a press and its release. */
static struct input read_mouse(void) {
    struct input input = {.key = INPUT_NONE};
    for (MEVENT event; getmouse(&event) == OK;) {
        int key = event.bstate & BUTTON1_PRESSED   ? INPUT_CLICK
                  : event.bstate & BUTTON4_PRESSED ? INPUT_WHEEL_UP
                  : event.bstate & BUTTON5_PRESSED ? INPUT_WHEEL_DOWN
                                                   : INPUT_NONE;
        if (key != INPUT_NONE) {
            input = (struct input){key, event.x, event.y};
        }
    }
    return input;
}

static int function_key(wint_t code) {
    static const int keys[][2] = {
        {KEY_UP, INPUT_UP},         {KEY_DOWN, INPUT_DOWN},
        {KEY_LEFT, INPUT_LEFT},     {KEY_RIGHT, INPUT_RIGHT},
        {KEY_PPAGE, INPUT_PAGE_UP}, {KEY_NPAGE, INPUT_PAGE_DOWN},
        {KEY_HOME, INPUT_HOME},     {KEY_END, INPUT_END},
        {KEY_ENTER, INPUT_ENTER},   {KEY_BACKSPACE, INPUT_BACKSPACE},
        {KEY_RESIZE, INPUT_RESIZE},
    };
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        if ((wint_t)keys[index][0] == code) {
            return keys[index][1];
        }
    }
    return INPUT_NONE;
}

static bool has_hung_up(void) {
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

struct input terminal_read(int milliseconds) {
    wint_t code = 0;
    timeout(milliseconds);
    int result = get_wch(&code);
    if (result == ERR) {
        return (struct input){.key = has_hung_up() ? INPUT_HANGUP : INPUT_NONE};
    }
    if (result == KEY_CODE_YES) {
        return code == KEY_MOUSE ? read_mouse() : (struct input){.key = function_key(code)};
    }
    int key = code < INPUT_UP ? (int)code : INPUT_NONE;
    return (struct input){.key = key == '\b' ? INPUT_BACKSPACE : key};
}

void terminal_erase(void) {
    erase();
}

void terminal_put(int x, int y, enum ink ink, const wchar_t *text, size_t length) {
    attrset((int)terminal.attributes[ink]);
    mvaddnwstr(y, x, text, (int)length);
}

void terminal_show(int caret_x, int caret_y) {
    curs_set(caret_x >= 0);
    move(caret_y, caret_x >= 0 ? caret_x : 0);
    refresh();
}

void terminal_show_line(int caret_x, int y) {
    untouchwin(stdscr);
    touchline(stdscr, y, 1);
    terminal_show(caret_x, y);
    touchwin(stdscr);
}

void terminal_distrust(void) {
    clearok(curscr, true);
}
