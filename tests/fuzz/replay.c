/* Runs a fuzz target on the files given, for compilers without libFuzzer. */
#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        int file = open(argv[i], O_RDONLY | O_CLOEXEC);
        struct stat status;
        if (file < 0 || fstat(file, &status) != 0) {
            perror(argv[i]);
            return 1;
        }
        size_t size = (size_t)status.st_size;
        void *data = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE, file, 0);
        if (data == MAP_FAILED) {
            perror(argv[i]);
            return 1;
        }
        LLVMFuzzerTestOneInput(data, size);
        munmap(data, size + 1);
        close(file);
    }
    return 0;
}
