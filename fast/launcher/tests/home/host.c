/* Embeds a VM: the library named by OPENED, or else the one that it is linked with. */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static JavaVM *vm;
static sigjmp_buf recovery;

static jint twice(JNIEnv *env, jclass class, jint value) { return 2 * value; }
static void on_exit_of_java(jint code) { printf("exit hook %d\n", code); }
static void on_fault(int signal) { siglongjmp(recovery, 1); }

static volatile sig_atomic_t pipes;
static void on_pipe(int signal) { pipes++; }

static void work(JNIEnv *env, const char *where) {
    jclass guest = (*env)->FindClass(env, "Guest");
    jmethodID method = (*env)->GetStaticMethodID(env, guest, "work", "(I)I");
    printf("%s: %d\n", where, (*env)->CallStaticIntMethod(env, guest, method, 300000));
}

static void *attached(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    work(env, "another thread");
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

int main(int count, char **arguments) {
#ifdef OPENED
    void *library = dlopen(OPENED, RTLD_NOW | RTLD_LOCAL);
    if (!library) return puts(dlerror()), 2;
    __typeof__(JNI_CreateJavaVM) *create = dlsym(library, "JNI_CreateJavaVM");
#else
    __typeof__(JNI_CreateJavaVM) *create = JNI_CreateJavaVM;
#endif
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_pipe}, NULL);
    JavaVMOption options[] = {{"-Djava.class.path=."}, {"-Xmx32m"}, {"exit", on_exit_of_java}, {"vfprintf", vfprintf}};
    JavaVMInitArgs settings = {JNI_VERSION_1_8, 4, options, JNI_FALSE};
    JNIEnv *env;
    if (create(&vm, (void **)&env, &settings) != JNI_OK) return 3;

    jclass guest = (*env)->FindClass(env, "Guest");
    (*env)->RegisterNatives(env, guest, &(JNINativeMethod){"twice", "(I)I", twice}, 1);
    jmethodID describe = (*env)->GetStaticMethodID(env, guest, "describe", "()Ljava/lang/String;");
    puts((*env)->GetStringUTFChars(env, (*env)->CallStaticObjectMethod(env, guest, describe), NULL));
    work(env, "the first thread");
    pthread_t thread;
    pthread_create(&thread, NULL, attached, NULL);
    pthread_join(thread, NULL);
    if (!sigsetjmp(recovery, 1)) *(volatile int *)8 = 0;
    raise(SIGPIPE);
    if (pipes == 1) puts("the host has its own faults");

    if (strcmp(arguments[1], "exit") == 0) {
        jclass system = (*env)->FindClass(env, "java/lang/System");
        (*env)->CallStaticVoidMethod(env, system, (*env)->GetStaticMethodID(env, system, "exit", "(I)V"), 7);
    }
    printf("destroyed %d\n", (*vm)->DestroyJavaVM(vm));
#ifdef OPENED
    dlclose(library);
#endif
    return 0;
}
