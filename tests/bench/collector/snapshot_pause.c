/*
 * snapshot-pause FILE: fills a heap of 1 GiB, and prints how long it stood still for a snapshot and
 * then for gcore.
 */
#include "heap.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    HEAP_MIB = 1024
};

static double snapshot_pause_ms(const char *path) {
    struct hrt_snapshot_writer writer;
    struct heap_error error;
    double start = now_ms();
    bool started = hrt_snapshot_start(path, &writer, &error);
    double pause = now_ms() - start;
    if (!started || !hrt_snapshot_finish(writer, &error)) {
        fail(&error);
    }
    return pause;
}

/* The longest gap between two looks at the clock while gdb does what gcore has it do. */
static double gcore_pause_ms(const char *path) {
    char process[32];
    char command[HRT_MAX_SNAPSHOT_PATH];
    snprintf(process, sizeof process, "--pid=%d", getpid());
    snprintf(command, sizeof command, "--eval-command=gcore %s", path);
    char *arguments[] = {(char[]){"gdb"},
                         (char[]){"--nx"},
                         (char[]){"--batch-silent"},
                         (char[]){"--readnever"},
                         process,
                         command,
                         NULL};
    pid_t gdb;
    int status = 1;
    double longest = 0;
    bool spawned = posix_spawnp(&gdb, "gdb", NULL, NULL, arguments, environ) == 0;
    for (double last = now_ms(); spawned && waitpid(gdb, &status, WNOHANG) == 0;) {
        usleep(100);
        double now = now_ms();
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    if (status != 0) {
        fputs("gdb could not take a core\n", stderr);
        exit(1);
    }
    return longest;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: snapshot-pause FILE\n", stderr);
        return 2;
    }
    thread_state state = {0};
    context heap = enter_heap(HEAP_MIB + HEAP_MIB / 16, &state);
    handle list = hold(heap, NULL);
    for (size_t index = 0; index < ((size_t)HEAP_MIB << 20) / sizeof(struct node); index++) {
        hrt_set(list, new_node(heap, held(list), NULL, (int64_t)index));
    }
    double snapshot = snapshot_pause_ms(argv[1]);
    unlink(argv[1]);
    double gcore = gcore_pause_ms(argv[1]);
    unlink(argv[1]);
    printf("1 GiB heap: snapshot %.2f ms, gcore %.0f ms, ratio 1/%.0f\n", snapshot, gcore,
           gcore / snapshot);
    return 0;
}
