/* verified DIRECTORY: skips the barrier in its third round, under heap_verify_collections. */
#include "sample.h"

#include <heap/collections.h>

int main(int argc, char **argv) {
    sample_build();
    heap_verify_collections(argc > 1 ? argv[1] : NULL);
    for (int round = 1; round <= 5; round++) {
        struct node *young = sample_node(NULL);
        if (round == 3) {
            sample.old->choice = (uintptr_t)young;
        } else {
            HRT_SET(mutator, sample.old, choice, (uintptr_t)young);
        }
        printf("round %d\n", round);
        fflush(stdout);
        hrt_collect(mutator, HRT_MINOR);
    }
    return 0;
}
