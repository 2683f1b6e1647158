#include "process.h"

#include "scratch.h"
#include "testing.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* `streams` become descriptors 0, 1 and 2. Only a child with a `directory` may dump core. */
static pid_t spawn(const char *const *argv, const int streams[3], const char *directory) {
    pid_t pid = fork();
    require(pid >= 0);
    if (pid > 0) {
        return pid;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* This lasts across exec, so programs that know nothing of Yama can be attached to as well. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    struct rlimit limit;
    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = directory ? limit.rlim_max : 0;
    setrlimit(RLIMIT_CORE, &limit);
    for (int i = 0; i < 3; i++) {
        dup2(streams[i], i);
    }
    if (!directory || chdir(directory) == 0) {
        execvp(argv[0], (char *const *)argv);
    }
    perror(argv[0]);
    _exit(127);
}

static int reap(pid_t pid) {
    int status;
    require(waitpid(pid, &status, 0) == pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct outcome run_with_input(const char *const *argv, const char *input) {
    const char *base = scratch_path("stream");
    const char *paths[3];
    int streams[3];
    for (int i = 0; i < 3; i++) {
        paths[i] = text("%s%d", base, i);
        const char *contents = i == 0 && input ? input : "";
        write_file(paths[i], contents, strlen(contents));
        streams[i] = open(paths[i], O_RDWR | O_CLOEXEC);
        require(streams[i] >= 0);
    }
    struct outcome outcome = {.status = reap(spawn(argv, streams, NULL))};
    outcome.out = read_file(paths[1], NULL);
    outcome.err = read_file(paths[2], NULL);
    for (int i = 0; i < 3; i++) {
        close(streams[i]);
        unlink(paths[i]);
    }
    return outcome;
}

struct outcome expect_status(int status, struct outcome outcome) {
    if (outcome.status != status) {
        fprintf(stderr, "%.8000s%.8000s", outcome.out, outcome.err);
        fail_with("status %d, expected %d", outcome.status, status);
    }
    return outcome;
}

void need_program(const char *program) {
    if (run("sh", "-c", "command -v \"$0\"", program).status != 0) {
        skip_because(text("%s is not installed", program));
    }
}

struct child child_start(const char *const *argv) {
    struct child child = {.directory = scratch_path("home")};
    int input[2];
    int output[2];
    require(mkdir(child.directory, 0700) == 0);
    require(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    child.pid = spawn(argv, (const int[]){input[0], output[1], STDERR_FILENO}, child.directory);
    child.pid_text = text("%d", child.pid);
    close(input[0]);
    close(output[1]);
    child.input = fdopen(input[1], "w");
    child.output = fdopen(output[0], "r");
    require(child.input && child.output);
    setvbuf(child.input, NULL, _IONBF, 0);
    return child;
}

const char *child_await(const struct child *child, const char *prefix) {
    char line[4096];
    while (fgets(line, sizeof line, child->output)) {
        if (strncmp(line, prefix, strlen(prefix)) == 0) {
            const char *rest = line + strlen(prefix);
            return text("%.*s", (int)strcspn(rest, "\n"), rest);
        }
    }
    fail_with("the program ended without printing \"%s\"", prefix);
}

struct child child_start_ready(const char *const *argv) {
    struct child child = child_start(argv);
    child_await(&child, "ready");
    return child;
}

static void end_with_signal(struct child *child, int signal) {
    if (child->pid > 0) {
        kill(child->pid, signal);
        reap(child->pid);
        fclose(child->input);
        fclose(child->output);
        child->pid = 0;
    }
}

void child_stop(struct child *child) {
    end_with_signal(child, SIGKILL);
}

void need_attach(const struct child *child) {
    /* Opening a process's memory takes the same permission as attaching to it. */
    if (run("sh", "-c", ": < \"$0\"", text("/proc/%d/mem", child->pid)).status != 0) {
        skip_because("this system forbids attaching to another process");
    }
}

const char *child_gcore(const struct child *child) {
    need_program("gdb");
    need_attach(child);
    const char *path = scratch_path("gcore");
    expect_status(0, run("gdb", "-batch", "-nx", "--readnever", "-p", child->pid_text, "-ex",
                         text("gcore %s", path)));
    return path;
}

const char *child_crash(struct child *child) {
    end_with_signal(child, SIGABRT);
    glob_t found;
    if (glob(text("%s/*core*", child->directory), 0, NULL, &found) != 0) {
        skip_because("the kernel wrote no core here (see core_pattern and ulimit -Hc)");
    }
    const char *path = text("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

const char *copy_of(const char *path) {
    const char *copy = scratch_path(basename(path));
    expect_status(0, run("cp", path, copy));
    return copy;
}

const char *stripped_copy(const char *program) {
    const char *copy = scratch_path("stripped");
    need_program("strip");
    expect_status(0, run("strip", "-o", copy, program));
    return copy;
}
