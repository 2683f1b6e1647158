/*
 * Usage: bench-typist HEAPSCOPE CORE [NAME KEYS]...
 *
 * Runs the browser on an 80x24 terminal, and prints a name and a figure on each line: the
 * milliseconds to its first screens and to the end of the analysis, the CPU that it then uses in an
 * idle second, and the milliseconds that each KEYS take. If NAME starts with "key", the figure is
 * instead the microseconds that a moving key takes in the list that KEYS open.
 */
#include <pty.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 120,
    OUTLINE_MICROSECONDS = 1000000, /* it comes last, and out of sight */
    ROUNDS = 3,   /* which, from both ends, stay short of the middle of 1,000 rows */
    OVERLAP = 32, /* more than the longest text awaited */
};

static int terminal;

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static _Noreturn void die(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

/* Consumes the output up to the end of `text`. */
static void await_output(const char *text) {
    static char output[65536];
    static size_t length;
    const char *found;
    while (!(found = memmem(output, length, text, strlen(text)))) {
        size_t kept = length < OVERLAP ? length : OVERLAP;
        memmove(output, output + length - kept, kept);
        ssize_t size = read(terminal, output + kept, sizeof output - kept);
        if (size <= 0) {
            die(text);
        }
        length = kept + (size_t)size;
    }
    const char *rest = found + strlen(text);
    length -= (size_t)(rest - output);
    memmove(output, rest, length);
}

static void type(const char *keys) {
    if (write(terminal, keys, strlen(keys)) < 0) {
        die("write");
    }
}

/* The browser draws after every key, and answers the last one here with a message. */
static void type_and_wait(const char *keys) {
    type(keys);
    type("~");
    await_output("nothing;");
}

static double time_keys(const char *keys) {
    double start = milliseconds();
    for (int round = 0; round < ROUNDS; round++) {
        type_and_wait(keys);
    }
    return (milliseconds() - start) * 1e3 / (double)(ROUNDS * (strlen(keys) + 1));
}

/* Screens of new rows and single steps, from each end. */
static double time_moving(void) {
    double from_top = time_keys("\006\006\006\006\006\006\006\006jjjjjjjjkkkkkkkk");
    type_and_wait("G");
    double from_end = time_keys("\002\002\002\002\002\002\002\002kkkkkkkkjjjjjjjj");
    return (from_top + from_end) / 2;
}

static double cpu_microseconds(pid_t process) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0) {
        die("the browser's CPU clock");
    }
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: bench-typist HEAPSCOPE CORE [NAME KEYS]...\n", stderr);
        return 2;
    }
    alarm(PATIENCE_SECONDS);
    setenv("TERM", "xterm-256color", 1);
    setenv("LC_ALL", "C.UTF-8", 1);
    double start = milliseconds();
    pid_t browser = forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 80});
    if (browser == 0) {
        execl(argv[1], argv[1], argv[2], NULL);
    }
    if (browser <= 0) {
        die(argv[1]);
    }
    const char *const milestones[][2] = {{"Opening", "first screen, ms"},
                                         {"Verdict", "overview takes keys, ms"},
                                         {"retained", "full analysis, ms"}};
    for (size_t index = 0; index < sizeof milestones / sizeof *milestones; index++) {
        await_output(milestones[index][0]);
        printf("%s\t%.1f\n", milestones[index][1], milliseconds() - start);
    }
    usleep(OUTLINE_MICROSECONDS);
    double used = cpu_microseconds(browser);
    sleep(1);
    printf("CPU in an idle second, us\t%.1f\n", cpu_microseconds(browser) - used);
    for (int index = 3; index + 1 < argc; index += 2) {
        start = milliseconds();
        type_and_wait(argv[index + 1]);
        bool moves = strncmp(argv[index], "key", 3) == 0;
        printf("%s, %s\t%.1f\n", argv[index], moves ? "us" : "ms",
               moves ? time_moving() : milliseconds() - start);
    }
    type("Q");
    return waitpid(browser, NULL, 0) == browser ? 0 : 1;
}
