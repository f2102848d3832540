#include <jni.h>

static jclass holder;
static jmethodID text;

static jmethodID text_id(JNIEnv *env) { return (*env)->GetStaticMethodID(env, holder, "text", "()Ljava/lang/String;"); }

static jint two(JNIEnv *env, jclass class) { return 2; }

JNIEXPORT jint Java_NativeA_named(JNIEnv *env, jclass class) { return 1; }

JNIEXPORT jobject Java_Wrapped_callById(JNIEnv *env, jclass class) {
    return text_id(env) == text ? (*env)->CallStaticObjectMethod(env, holder, text) : NULL;
}

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    holder = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "NativeA"));
    text = text_id(env);
    (*env)->RegisterNatives(env, holder, &(JNINativeMethod){"registered", "()I", two}, 1);
    return JNI_VERSION_1_8;
}
