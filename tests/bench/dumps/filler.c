/* A unit with much DWARF and no global name, so that any number of copies link into one program. */
#include <elf.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#define FUNCTION(number)                                                                           \
    static __attribute__((used)) int filler##number(const struct stat *status, FILE *file,         \
                                                    const siginfo_t *signal) {                     \
        int total = number;                                                                        \
        for (off_t i = 0; i < status->st_size; i++) {                                              \
            total += fgetc(file) + signal->si_pid;                                                 \
        }                                                                                          \
        return total;                                                                              \
    }
#define FIVE(n) FUNCTION(n##1) FUNCTION(n##2) FUNCTION(n##3) FUNCTION(n##4) FUNCTION(n##5)
#define TWENTY_FIVE(n) FIVE(n##1) FIVE(n##2) FIVE(n##3) FIVE(n##4) FIVE(n##5)

TWENTY_FIVE(1)
TWENTY_FIVE(2)
TWENTY_FIVE(3)
TWENTY_FIVE(4)
