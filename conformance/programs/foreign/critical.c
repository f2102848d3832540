#include <errno.h>
#include <stdint.h>

int64_t sum(const int *values, int count) {
    int64_t total = 0;
    while (count--) total += values[count];
    return total;
}

/* With an object and an offset for each, the later ones come from Java's stack. */
void spread(char *a, char *b, char *c, char *d, char *e, char *f, char *g, char *h, char *i) {
    *a = 1, *b = 2, *c = 3, *d = 4, *e = 5, *f = 6, *g = 7, *h = 8, *i = 9;
}

int fail(int *place, int code) { *place = errno = code; return -1; }
