#include "tmux.h"

#include "support/scratch.h"
#include "support/testing.h"

#include <support/vector.h>

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 30,
    POLL_MICROSECONDS = 10000,
};

static struct child server;
static const char *socket_path;
static const char *status_path;

static struct outcome tmux_with(const char *const *command, const char *const *more) {
    AUTO_VECTOR(const char *) argv = {0};
    const char *const *parts[] = {ARGV("tmux", "-u", "-N", "-S", socket_path), command, more};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (const char *const *word = parts[part]; word && *word; word++) {
            require(vector_push(&argv, *word));
        }
    }
    require(vector_push(&argv, NULL));
    return run_with_input(argv.items, NULL);
}

static const char *output_of(struct outcome outcome) {
    return expect_status(0, outcome).out;
}

#define tmux(...) output_of(tmux_with(ARGV(__VA_ARGS__), NULL))

static bool is_still_patient(time_t start) {
    usleep(POLL_MICROSECONDS);
    return time(NULL) - start < PATIENCE_SECONDS;
}

/* In the foreground, so that it dies with the test program. */
static void start_server(void) {
    static const char settings[] = "set -g status off\n"
                                   "set -g remain-on-exit on\n"
                                   "set -g default-terminal xterm-256color\n";
    need_program("tmux");
    setenv("LC_ALL", "C.UTF-8", true);
    unsetenv("NO_COLOR");
    const char *configuration = scratch_path("tmux.conf");
    write_file(configuration, settings, strlen(settings));
    socket_path = scratch_path("s");
    server = child_start(ARGV("tmux", "-u", "-D", "-S", socket_path, "-f", configuration));
    for (time_t start = time(NULL); tmux_with(ARGV("show", "-g", "status"), NULL).status != 0;) {
        require(is_still_patient(start));
    }
}

const char *terminal_directory(void) {
    if (!socket_path) {
        start_server();
    }
    return server.directory;
}

/* tmux can miss the end of its child, so a shell notes the program's pid and status in files. */
void terminal_run(int width, int height, const char *const *argv) {
    static const char script[] = "sh -c 'echo $$ >\"$0.pid\"; exec env \"$@\"' \"$0\" \"$@\"\n"
                                 "echo $? >\"$0.new\" && mv \"$0.new\" \"$0\"";
    const char *directory = terminal_directory();
    status_path = scratch_path("status");
    tmux_with(ARGV("kill-session"), NULL);
    output_of(tmux_with(ARGV("new-session", "-d", "-c", directory, "-x", text("%d", width), "-y",
                             text("%d", height), "sh", "-c", script, status_path),
                        argv));
}

int terminal_pid(void) {
    return atoi(read_file(text("%s.pid", status_path), NULL));
}

void terminal_resize(int width, int height) {
    tmux("resize-window", "-x", text("%d", width), "-y", text("%d", height));
}

void press_keys(const char *const *keys) {
    expect_status(0, tmux_with(ARGV("send-keys", "--"), keys));
}

void enter(const char *keys) {
    tmux("send-keys", "-l", "--", keys, ";", "send-keys", "Enter");
}

static const char *first_line(const char *lines) {
    return text("%.*s", (int)strcspn(lines, "\n"), lines);
}

const char *terminal_property(const char *format) {
    return first_line(tmux("display-message", "-p", format));
}

const char *screen_in_color(void) {
    return tmux("capture-pane", "-p", "-e");
}

typedef bool screen_test(const char *screen, const char *part);

/* A screen that is the same twice running was not caught half drawn. */
static const char *await_screen(screen_test *holds, const char *part, const char *expectation) {
    const char *before = "";
    for (time_t start = time(NULL);;) {
        const char *screen = tmux("capture-pane", "-p");
        bool is_there = holds(screen, part);
        if (is_there && strcmp(screen, before) == 0) {
            return screen;
        }
        if (!is_there && !is_still_patient(start)) {
            fprintf(stderr, "%s", screen);
            fail_with("expected %s \"%s\" on the screen above", expectation, part);
        }
        before = screen;
    }
}

static bool contains(const char *screen, const char *part) {
    return strstr(screen, part) != NULL;
}

static bool lacks(const char *screen, const char *part) {
    return !contains(screen, part);
}

static bool shows_view(const char *screen, const char *title) {
    const char *crumb = first_line(screen);
    for (const char *next;
         (next = strstr(crumb, " › ")) || (next = strstr(crumb, "heapscope  "));) {
        crumb = next + strlen(next[0] == ' ' ? " › " : "heapscope  ");
    }
    return strncmp(crumb, title, strlen(title)) == 0;
}

static const char *selected_row(const char *screen) {
    const char *row = strstr(screen, "\n›");
    return row ? first_line(row + 1) : "";
}

static bool selects(const char *screen, const char *part) {
    return contains(selected_row(screen), part);
}

const char *see(const char *part) {
    return await_screen(contains, part, "the text");
}

void glimpse(const char *part) {
    for (time_t start = time(NULL); lacks(tmux("capture-pane", "-p"), part);) {
        require(is_still_patient(start));
    }
}

const char *see_no(const char *part) {
    return await_screen(lacks, part, "no");
}

const char *see_view(const char *title) {
    return await_screen(shows_view, title, "the view");
}

const char *see_selected(const char *part) {
    return selected_row(await_screen(selects, part, "the selected row to contain"));
}

const char *browse_argv(const char *const *argv) {
    terminal_run(80, 24, argv);
    see("Leak suspects");
    return see_no("working...");
}

int terminal_await_exit(void) {
    for (time_t start = time(NULL); access(status_path, F_OK) != 0;) {
        if (!is_still_patient(start)) {
            fputs(tmux("capture-pane", "-p"), stderr);
            fail_with("the program above did not exit");
        }
    }
    return atoi(read_file(status_path, NULL));
}

void quit_browser(void) {
    press("Q");
    if (terminal_await_exit() != 0) {
        fprintf(stderr, "%s", tmux("capture-pane", "-p", "-S", "-200"));
        fail_with("the browser failed");
    }
}
