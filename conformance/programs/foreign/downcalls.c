#include <errno.h>
#include <jni.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

/* Each argument weighs differently, so that two that change places show. */
#define WEIGH(x) (sum = sum * 1.5 + (x))

double mixed(int8_t a, float b, int16_t c, double d, uint16_t e, int64_t f, bool g, int h) {
    double sum = 0;
    return WEIGH(a), WEIGH(b), WEIGH(c), WEIGH(d), WEIGH(e), WEIGH(f), WEIGH(g), WEIGH(h);
}

int64_t integers(int a, int64_t b, int c, int64_t d, int e, int64_t f, int g, int64_t h, int i, int8_t j, int k) {
    return a + 3 * b + 5L * c + 7 * d + 11L * e + 13 * f + 17L * g + 19 * h + 23L * i + 29 * j + 31L * k;
}

float floats(float a, double b, float c, double d, float e, double f, float g, double h, float i, double j, float k,
             double l, float m, double n, float o, int p, double q) {
    double sum = 0;
    WEIGH(a), WEIGH(b), WEIGH(c), WEIGH(d), WEIGH(e), WEIGH(f), WEIGH(g), WEIGH(h), WEIGH(i);
    return WEIGH(j), WEIGH(k), WEIGH(l), WEIGH(m), WEIGH(n), WEIGH(o), WEIGH(p), WEIGH(q);
}

/* On POWER the floats use up general registers, so the integers move up. */
double floats_first(double a, double b, double c, int d, int e, int f, int g) {
    double sum = 0;
    return WEIGH(a), WEIGH(b), WEIGH(c), WEIGH(d), WEIGH(e), WEIGH(f), WEIGH(g);
}

int8_t low_byte(int64_t x) { return x; }
uint16_t low_char(int64_t x) { return x; }
int low_int(int64_t x) { return x; }
bool is_odd(int64_t x) { return x & 1; }

struct odd { int8_t a, b, c; };
struct pair { int64_t a, b; };
struct blend { double a; int b, c; };
struct quad { float a, b, c, d; };
struct wide { double a, b, c, d, e, f, g, h; };
struct large { int64_t a; double b; int64_t c, d, e; };

struct odd turn_odd(int n, struct odd s) { return (struct odd) {s.c + n, s.a, s.b}; }
struct pair turn_pair(int n, struct pair s) { return (struct pair) {s.b + n, s.a}; }
struct blend turn_blend(int n, struct blend s) { return (struct blend) {s.a + n, s.c, s.b}; }
struct quad turn_quad(int n, struct quad s) { return (struct quad) {s.d + n, s.a, s.b, s.c}; }
struct wide turn_wide(int n, struct wide s) { return (struct wide) {s.h + n, s.a, s.b, s.c, s.d, s.e, s.f, s.g}; }
struct large turn_large(int n, struct large s) { return (struct large) {s.e + n, s.b * 2, s.a, s.c, s.d}; }

double crowded(struct pair a, struct quad b, struct pair c, struct wide d, struct quad e, struct pair f, struct pair g) {
    double sum = 0;
    WEIGH(a.a), WEIGH(a.b), WEIGH(b.a), WEIGH(b.d), WEIGH(c.a), WEIGH(c.b), WEIGH(d.a), WEIGH(d.h);
    return WEIGH(e.a), WEIGH(e.b), WEIGH(e.c), WEIGH(e.d), WEIGH(f.a), WEIGH(f.b), WEIGH(g.a), WEIGH(g.b);
}

double variadic(int pairs, ...) {
    va_list rest;
    double sum = 0;
    va_start(rest, pairs);
    while (pairs--) {
        WEIGH(va_arg(rest, int));
        WEIGH(va_arg(rest, double));
    }
    va_end(rest);
    return sum;
}

double fail(int code) { errno = code; return code / 2.0; }
struct pair fail_with_pair(int code) { errno = code; return (struct pair) {code, -code}; }

/* Sets flags[0], and returns once another thread has set flags[1]. */
double block(volatile int *flags) {
    flags[0] = 1;
    while (!flags[1]) usleep(200);
    return flags[1] / 4.0;
}

static JavaVM *vm;
JNIEXPORT jint JNI_OnLoad(JavaVM *loading, void *reserved) { vm = loading; return JNI_VERSION_1_8; }

int use_jni(int n) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    jclass integer = (*env)->FindClass(env, "java/lang/Integer");
    jmethodID text = (*env)->GetStaticMethodID(env, integer, "toString", "(I)Ljava/lang/String;");
    return (*env)->GetStringLength(env, (*env)->CallStaticObjectMethod(env, integer, text, n));
}
