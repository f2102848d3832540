#include <stdlib.h>

int read_at(volatile int *address) { return *address; }

void Java_Mishap_readNull(void) { read_at(NULL); }

/* The block is too large for the thread's cache, so the C library aborts with an arena locked. */
void Java_Mishap_freeTwice(void) {
    void *volatile block = malloc(5000), *volatile fence = malloc(5000);
    free(block);
    free(block);
    free(fence);
}
