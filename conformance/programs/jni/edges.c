#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <signal.h>

#define J(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define REPORT(value) report(env, #value, (jlong)(value))
#define STATIC(name, descriptor) edges, J(GetStaticMethodID, edges, name, descriptor)

#ifdef __x86_64__
/* Rounds towards zero, and takes subnormal numbers for zero. */
static void spoil_arithmetic(void) { __builtin_ia32_ldmxcsr(0xffc0); }
static int is_spoilt(void) { return (__builtin_ia32_stmxcsr() & 0xffc0) == 0xffc0; }
#else
static void spoil_arithmetic(void) { __builtin_set_fpscr_rn(1); }
static int is_spoilt(void) { return ((union { double d; long l; }){__builtin_mffs()}.l & 3) == 1; }
#endif

static JavaVM *vm;
static jclass edges;

JNIEXPORT jint JNI_OnLoad(JavaVM *loaded, void *reserved) {
    JNIEnv *env;
    vm = loaded;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10);
    edges = J(NewGlobalRef, J(FindClass, "Edges"));
    return JNI_VERSION_10;
}

static void report(JNIEnv *env, const char *label, jlong value) {
    J(CallStaticVoidMethod, STATIC("report", "(Ljava/lang/String;J)V"), J(NewStringUTF, label), value);
}

JNIEXPORT void Java_Edges_whilePending(JNIEnv *env, jclass class, jboolean fail_again) {
    J(ThrowNew, J(FindClass, "java/io/IOException"), "first");
    REPORT(J(CallStaticIntMethod, STATIC("work", "(I)I"), 6));
    REPORT(J(FindClass, "java/util/BitSet") != NULL);
    REPORT(J(ExceptionCheck));
    if (fail_again) J(CallStaticVoidMethod, STATIC("fail", "()V"));
}

JNIEXPORT jobject Java_Edges_inTwoSteps(JNIEnv *env, jclass class, jint flag) {
    jobject object = J(AllocObject, class);
    J(CallVoidMethod, object, J(GetMethodID, class, NULL, "()V"));
    J(SetBooleanField, object, J(GetFieldID, class, "flag", "Z"), flag);
    return object;
}

JNIEXPORT jobject Java_Edges_arrayOf(JNIEnv *env, jclass class, jstring name) {
    jclass row = J(FindClass, J(GetStringUTFChars, name, NULL));
    REPORT(row != NULL);
    return J(NewObjectArray, 1, row, NULL);
}

JNIEXPORT void Java_Edges_store(JNIEnv *env, jclass class, jobjectArray array, jobject element) {
    J(SetObjectArrayElement, array, 1, element);
}

JNIEXPORT void Java_Edges_member(JNIEnv *env, jclass class, jint kind) {
    if (kind == 0) J(GetMethodID, class, "fail", "()V");
    if (kind == 1) J(GetStaticMethodID, class, "fail", "(I)I");
    if (kind == 2) J(GetFieldID, class, "flag", "I");
    if (kind == 3) J(GetStaticFieldID, class, "flag", "Z");
}

JNIEXPORT void Java_Edges_hoard(JNIEnv *env, jclass class, jobject object) {
    enum { COUNT = 20000 };
    static jobject references[COUNT];
    int kept = 0;
    for (int i = 0; i < COUNT; i++) references[i] = J(NewLocalRef, object);
    for (int i = 0; i < COUNT; i += 2) J(DeleteLocalRef, references[i]);
    for (int i = 0; i < COUNT / 2; i++) J(NewLocalRef, class);
    for (int i = 1; i < COUNT; i += 2) kept += J(IsSameObject, references[i], object);
    REPORT(kept);
    REPORT(J(GetObjectRefType, references[COUNT - 1]));
}

static int mask_is_back;

/* As in a library's own pool of threads. */
static void *foreign(void *unused) {
    JNIEnv *env;
    sigset_t mask;
    sigfillset(&mask);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    J(CallStaticVoidMethod, STATIC("stumble", "()V"));
    spoil_arithmetic();
    J(CallStaticVoidMethod, STATIC("compute", "()V"));
    REPORT(is_spoilt());
    (*vm)->DetachCurrentThread(vm);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    mask_is_back = sigismember(&mask, SIGSEGV);
    return NULL;
}

JNIEXPORT void Java_Edges_foreignThread(JNIEnv *env, jclass class) {
    pthread_t thread;
    pthread_create(&thread, NULL, foreign, NULL);
    pthread_join(thread, NULL);
    REPORT(mask_is_back);
}

JNIEXPORT void Java_Edges_invocation(JNIEnv *env, jclass class) {
    __typeof__(JNI_GetDefaultJavaVMInitArgs) *defaults = dlsym(RTLD_DEFAULT, "JNI_GetDefaultJavaVMInitArgs");
    __typeof__(JNI_CreateJavaVM) *create = dlsym(RTLD_DEFAULT, "JNI_CreateJavaVM");
    jint old[32] = {JNI_VERSION_1_1};
    REPORT(defaults(old));
    REPORT(old[0]);
    JavaVM *second;
    void *other;
    REPORT(create(&second, &other, &(JavaVMInitArgs){JNI_VERSION_10}));
    REPORT((*vm)->DetachCurrentThread(vm));
    REPORT((*vm)->GetEnv(vm, &other, 0x70000));
}
