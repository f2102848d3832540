#include <jni.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define J(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define NUMBER(value) tell(env, "number", "(Ljava/lang/String;D)V", #value, (jvalue){.d = (value)})
#define OBJECT(value) tell(env, "object", "(Ljava/lang/String;Ljava/lang/Object;)V", #value, (jvalue){.l = (value)})
#define THROWS(call) { call; jthrowable thrown = J(ExceptionOccurred); J(ExceptionClear); \
    tell(env, "object", "(Ljava/lang/String;Ljava/lang/Object;)V", #call, (jvalue){.l = thrown}); }

static JavaVM *vm;
static jclass calls;

JNIEXPORT jint JNI_OnLoad(JavaVM *loaded, void *reserved) {
    JNIEnv *env;
    vm = loaded;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    calls = J(NewGlobalRef, J(FindClass, "Calls"));
    return JNI_VERSION_1_8;
}

static void tell(JNIEnv *env, const char *name, const char *descriptor, const char *label, jvalue value) {
    jvalue arguments[] = {{.l = J(NewStringUTF, label)}, value};
    J(CallStaticVoidMethodA, calls, J(GetStaticMethodID, calls, name, descriptor), arguments);
}

/* Defines `name`, which passes its variable arguments on as a va_list. */
#define LISTED(type, name, call) static type name(JNIEnv *env, jobject target, jclass class, jmethodID method, ...) { \
    va_list list; va_start(list, method); type result = call; va_end(list); return result; }

#define TYPES(X) X(Boolean, jboolean, z, "Z", 1) X(Byte, jbyte, b, "B", -128) X(Char, jchar, c, "C", 0) \
    X(Short, jshort, s, "S", -32768) X(Int, jint, i, "I", -70000) X(Long, jlong, j, "J", -(1L << 40)) \
    X(Float, jfloat, f, "F", 1.25) X(Double, jdouble, d, "D", -2.5)
#define DEFINE(Type, type, member, code, sample) LISTED(type, static_##member, J(CallStatic##Type##MethodV, class, method, list))
TYPES(DEFINE)
LISTED(jobject, construct, J(NewObjectV, class, method, list))
LISTED(jobject, virtually, J(CallObjectMethodV, target, method, list))
LISTED(jobject, exactly, J(CallNonvirtualObjectMethodV, target, class, method, list))

#define CALL(Type, type, member, code, sample) { \
    jmethodID method = J(GetStaticMethodID, class, #member, "(" code ")" code); \
    NUMBER(J(CallStatic##Type##Method, class, method, (type)sample)); \
    NUMBER(J(CallStatic##Type##MethodA, class, method, &(jvalue){.member = sample})); \
    NUMBER(static_##member(env, NULL, class, method, (type)sample)); }

JNIEXPORT void Java_Calls_statics(JNIEnv *env, jclass class) {
    TYPES(CALL)
    jclass lazy = J(FindClass, "Calls$Lazy");
    jfieldID shared = J(GetStaticFieldID, lazy, "shared", "Ljava/lang/Object;");
    OBJECT(J(GetStaticObjectField, lazy, shared));
    J(SetStaticObjectField, lazy, shared, J(NewStringUTF, "stored"));
    J(CallStaticVoidMethod, class, J(GetStaticMethodID, class, "collect", "()V"));
    OBJECT(J(GetStaticObjectField, lazy, shared));
}

JNIEXPORT void Java_Calls_instances(JNIEnv *env, jclass class) {
    jclass base = J(FindClass, "Calls$Base"), derived = J(FindClass, "Calls$Derived");
    jmethodID init = J(GetMethodID, derived, "<init>", "(FJLjava/lang/String;)V");
    jmethodID who = J(GetMethodID, base, "who", "(ID)Ljava/lang/String;");
    jstring text = J(NewStringUTF, "text");
    jobject object = J(NewObject, derived, init, 1.5f, 1L << 33, text);
    jvalue made[] = {{.f = 2.5f}, {.j = -1}, {.l = NULL}}, passed[] = {{.i = 3}, {.d = 0.25}};
    OBJECT(object); OBJECT(J(NewObjectA, derived, init, made)); OBJECT(construct(env, NULL, derived, init, 3.5f, 7L, text));
    OBJECT(J(CallObjectMethod, object, who, 1, 0.5)); OBJECT(J(CallObjectMethodA, object, who, passed));
    OBJECT(virtually(env, object, NULL, who, 2, 0.75)); OBJECT(exactly(env, object, base, who, 4, 1.75));
    OBJECT(J(CallNonvirtualObjectMethod, object, base, who, 5, 2.0)); OBJECT(J(CallNonvirtualObjectMethodA, object, base, who, passed));
    OBJECT(J(CallObjectMethod, object, J(GetMethodID, derived, "name", "()Ljava/lang/String;")));
    OBJECT(J(CallObjectMethod, object, J(GetMethodID, J(FindClass, "Calls$Named"), "name", "()Ljava/lang/String;")));
    OBJECT(J(GetObjectField, object, J(GetFieldID, derived, "made", "Ljava/lang/String;")));
    OBJECT(J(GetSuperclass, J(FindClass, "Calls$Named"))); OBJECT(J(FindClass, "[[Ljava/lang/String;"));
    THROWS(J(CallVoidMethod, object, J(GetMethodID, base, "fail", "()V")))
}

JNIEXPORT void Java_Calls_failures(JNIEnv *env, jclass class) {
    jchar units[4];
    THROWS(J(FindClass, "Absent")) THROWS(J(FindClass, "java.lang.String"))
    THROWS(J(GetMethodID, class, "collect", "()V")) THROWS(J(GetStaticMethodID, class, "absent", "()V"))
    THROWS(J(GetFieldID, class, "absent", "I")) THROWS(J(AllocObject, J(FindClass, "Calls$Named")))
    THROWS(J(NewIntArray, -1)) THROWS(J(NewLongArray, 1 << 30)) THROWS(J(MonitorExit, class))
    THROWS(J(GetStringRegion, J(NewStringUTF, "ab"), 1, 2, units)) THROWS(J(DefineClass, "Bad", NULL, (jbyte *)"junk", 4))
    THROWS(J(RegisterNatives, class, &(JNINativeMethod){"collect", "()V", tell}, 1))
    THROWS(J(RegisterNatives, class, &(JNINativeMethod){"absent", "junk", tell}, 1))
}

JNIEXPORT void Java_Calls_rethrow(JNIEnv *env, jclass class, jthrowable thrown) { J(Throw, thrown); }

JNIEXPORT jobject Java_Calls_throwAndReturn(JNIEnv *env, jclass class, jobject result) {
    J(ThrowNew, J(FindClass, "java/lang/IllegalStateException"), NULL);
    return result;
}

/* The bits above a narrow result are undefined. */
JNIEXPORT jlong Java_Calls_wideBoolean(void) { return 0x7700; }
JNIEXPORT jlong Java_Calls_wideShort(void) { return 0x778000; }
JNIEXPORT jlong Java_Calls_wideChar(void) { return -2; }
JNIEXPORT jfloat Java_Calls_half(JNIEnv *env, jclass class, jfloat value) { return value / 2; }

static jint one(void) { return 1; }
static jint two(void) { return 2; }

JNIEXPORT void Java_Calls_bind(JNIEnv *env, jclass class, jint which) {
    if (which == 0) J(UnregisterNatives, class);
    else J(RegisterNatives, class, &(JNINativeMethod){"rebound", "()I", which == 1 ? one : two}, 1);
}

JNIEXPORT jint Java_Calls_recurse(JNIEnv *env, jclass class, jint depth) {
    return depth == 0 ? 0 : 1 + J(CallStaticIntMethod, class, J(GetStaticMethodID, class, "again", "(I)I"), depth - 1);
}

static atomic_int holding;

JNIEXPORT void Java_Calls_hold(JNIEnv *env, jclass class, jintArray array) {
    jint *elements = J(GetPrimitiveArrayCritical, array, NULL);
    for (holding = 1; holding;) usleep(1000);
    for (int i = 0; i < 1000; i++) elements[i] = i;
    J(ReleasePrimitiveArrayCritical, array, elements, 0);
}

JNIEXPORT jboolean Java_Calls_isHolding(void) { return holding; }
JNIEXPORT void Java_Calls_letGo(void) { holding = 0; }

static void *attached(void *lock) {
    JNIEnv *env;
    (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&env, &(JavaVMAttachArgs){JNI_VERSION_1_8, "from C", NULL});
    J(CallStaticVoidMethod, calls, J(GetStaticMethodID, calls, "current", "()V"));
    OBJECT(J(FindClass, "Calls$Base"));
    J(MonitorEnter, lock);
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

JNIEXPORT void Java_Calls_attachDaemon(JNIEnv *env, jclass class, jobject lock) {
    pthread_t thread;
    NUMBER((*vm)->DetachCurrentThread(vm));
    pthread_create(&thread, NULL, attached, J(NewGlobalRef, lock));
    pthread_join(thread, NULL);
}
