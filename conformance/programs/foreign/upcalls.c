#include <jni.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef float many(int8_t, float, uint16_t, double, bool, int64_t, int, int, int, int16_t, int, float, double, float,
                   double, float, double, float, double, float, double, float, double, float);

float call_many(many *f) {
    return f(-1, 2.5, 65000, 4.25, true, -6L << 40, 7, -8, 9, -10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24);
}

struct pair { int64_t a, b; };
struct blend { double a; int b, c; };
struct quad { float a, b, c, d; };
struct large { int64_t a; double b; int64_t c, d, e; };

#define RELAY(name) \
    void relay_##name(struct name (*f)(int, struct name), struct name *s) { *s = f(-3, *s); }
RELAY(pair) RELAY(blend) RELAY(quad) RELAY(large)

/* The result is widened here, and the loop keeps values in the registers that a callee must preserve. */
double repeat(int (*f)(int), int count) {
    int64_t a = 1, b = 2, c = 3;
    double d = 0.5;
    for (int i = 0; i < count; i++) a += f(i), b ^= a, c += b, d += c & 7;
    return a + b + c + d;
}

JNIEXPORT jint JNICALL Java_Upcalls_fromJni(JNIEnv *env, jclass class, jlong f, jint n) { return ((int (*)(int)) f)(n); }

static int (*kept)(int);
void keep(int (*f)(int)) { kept = f; }
int call_kept(int n) { return kept(n); }

static void *work(void *f) { return (void *) (intptr_t) repeat(f, 500); }

int64_t on_threads(int (*f)(int), int count) {
    pthread_t threads[count];
    int64_t sum = 0;
    for (int i = 0; i < count; i++) pthread_create(&threads[i], 0, work, f);
    for (int i = 0; i < count; i++) {
        void *result;
        pthread_join(threads[i], &result);
        sum += (intptr_t) result;
    }
    return sum;
}
