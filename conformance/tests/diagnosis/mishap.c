#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int read_at(volatile int *address) { return *address; }

void Java_Mishap_readNull(void) { read_at(NULL); }

/* The block is too large for the thread's cache, so the C library aborts with an arena locked. */
void Java_Mishap_freeTwice(void) {
    void *volatile block = malloc(5000), *volatile fence = malloc(5000);
    free(block);
    free(block);
    free(fence);
}

int sink_deeper(int depth) {
    volatile char frame[200] = {depth};
    return sink_deeper(depth + 1) + frame[0];
}

void Java_Mishap_recurse(void) { sink_deeper(0); }

static sigjmp_buf recovery;

static void recover(int signal) { siglongjmp(recovery, 1); }

/* The jump does not restore the mask, which is right for a handler with this flag. */
void Java_Mishap_faultAndRecover(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_NODEFER}, NULL);
    if (!sigsetjmp(recovery, 0)) read_at(NULL);
}

void Java_Mishap_forkAndExit(void) {
    if (fork() == 0) exit(0);
    wait(NULL);
}

/* Does on loading what a library that was linked with -ffast-math does, or as near as POWER can. */
__attribute__((constructor)) static void loaded(void) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(0xffc0);
#else
    __builtin_set_fpscr_rn(1);
#endif
}
