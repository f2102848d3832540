#include <jni.h>
#include <pthread.h>
#include <string.h>

#define J(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define REPORT(value) report(env, #value, (double)(value))

static JavaVM *vm;
static jclass natives;

static void report(JNIEnv *env, const char *label, double value) {
    jstring text = J(NewStringUTF, label);
    J(CallStaticVoidMethod, natives, J(GetStaticMethodID, natives, "report", "(Ljava/lang/String;D)V"), text, value);
    J(DeleteLocalRef, text);
}

static void collect(JNIEnv *env) { J(CallStaticVoidMethodA, natives, J(GetStaticMethodID, natives, "collect", "()V"), NULL); }

static jint triple(JNIEnv *env, jclass class, jint x) { return 3 * x; }

JNIEXPORT jint JNI_OnLoad(JavaVM *loaded, void *reserved) {
    JNIEnv *env;
    vm = loaded;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10);
    natives = J(NewGlobalRef, J(FindClass, "Natives"));
    J(RegisterNatives, natives, &(JNINativeMethod){"registered", "(I)I", triple}, 1);
    return JNI_VERSION_10;
}

#define PRIMITIVE(Type, type, member, code, sample) { \
    jfieldID field = J(GetFieldID, natives, #member, code), shared = J(GetStaticFieldID, natives, "s" #member, code); \
    jmethodID method = J(GetMethodID, natives, #member, "(" code ")" code); \
    J(Set##Type##Field, self, field, sample); REPORT(J(Get##Type##Field, self, field)); \
    J(SetStatic##Type##Field, natives, shared, sample); REPORT(J(GetStatic##Type##Field, natives, shared)); \
    REPORT(J(Call##Type##Method, self, method, (type)sample)); \
    REPORT(J(Call##Type##MethodA, self, method, &(jvalue){.member = sample})); \
    REPORT(J(CallNonvirtual##Type##Method, self, natives, method, (type)sample)); \
    type##Array array = J(New##Type##Array, 3); \
    type cell = sample; \
    J(Set##Type##ArrayRegion, array, 1, 1, &cell); \
    type *elements = J(Get##Type##ArrayElements, array, NULL); \
    elements[2] = elements[1]; \
    collect(env); \
    J(Release##Type##ArrayElements, array, elements, 0); \
    elements = J(GetPrimitiveArrayCritical, array, NULL); \
    elements[0] = elements[2]; \
    J(ReleasePrimitiveArrayCritical, array, elements, 0); \
    cell = 0; \
    J(Get##Type##ArrayRegion, array, 0, 1, &cell); REPORT((type)cell); \
    J(Get##Type##ArrayRegion, array, 3, 1, &cell); \
    jboolean out_of_range = J(ExceptionCheck); J(ExceptionClear); REPORT(out_of_range); }

JNIEXPORT void Java_Natives_primitives(JNIEnv *env, jobject self) {
    PRIMITIVE(Boolean, jboolean, z, "Z", 1) PRIMITIVE(Byte, jbyte, b, "B", -128) PRIMITIVE(Char, jchar, c, "C", 0xffff)
    PRIMITIVE(Short, jshort, s, "S", -300) PRIMITIVE(Int, jint, i, "I", -70000) PRIMITIVE(Long, jlong, j, "J", -(1L << 40))
    PRIMITIVE(Float, jfloat, f, "F", 1.25) PRIMITIVE(Double, jdouble, d, "D", -2.5)
}

JNIEXPORT void Java_Natives_objects(JNIEnv *env, jclass class, jstring text, jbyteArray file, jobject loader) {
    REPORT(J(GetVersion)); REPORT(J(GetStringLength, text)); REPORT(J(GetStringUTFLength, text));
    const char *utf = J(GetStringUTFChars, text, NULL);
    REPORT(strlen(utf)); REPORT(J(GetStringLength, J(NewStringUTF, utf)));
    J(ReleaseStringUTFChars, text, utf);
    const jchar *chars = J(GetStringCritical, text, NULL);
    jchar copy[2] = {chars[3]};
    J(ReleaseStringCritical, text, chars);
    J(GetStringRegion, text, 2, 1, copy + 1);
    REPORT(copy[0] + copy[1]); REPORT(J(GetStringUTFLength, J(NewString, copy, 2)));
    J(PushLocalFrame, 4);
    jweak dead = J(NewWeakGlobalRef, J(AllocObject, class));
    jobject kept = J(PopLocalFrame, J(NewObject, class, J(GetMethodID, class, "<init>", "()V")));
    jweak alive = J(NewWeakGlobalRef, kept);
    REPORT(J(EnsureLocalCapacity, 2000));
    for (int i = 0; i < 1000; i++) J(NewLocalRef, text);
    collect(env);
    REPORT(J(IsSameObject, dead, NULL)); REPORT(J(IsSameObject, alive, kept));
    REPORT(J(GetObjectRefType, kept)); REPORT(J(GetObjectRefType, natives)); REPORT(J(GetObjectRefType, alive));
    J(DeleteWeakGlobalRef, dead);
    jobjectArray array = J(NewObjectArray, 2, class, kept);
    J(SetObjectArrayElement, array, 0, text);
    jthrowable thrown = J(ExceptionOccurred);
    J(ExceptionClear);
    REPORT(J(IsInstanceOf, thrown, J(FindClass, "java/lang/ArrayStoreException")));
    REPORT(J(IsSameObject, J(GetObjectArrayElement, array, 0), kept));
    REPORT(J(IsAssignableFrom, J(GetObjectClass, array), J(GetSuperclass, class)));
    REPORT(J(MonitorEnter, kept)); REPORT(J(MonitorExit, kept)); REPORT(J(GetModule, class) != NULL);
    jmethodID method = J(FromReflectedMethod, J(ToReflectedMethod, class, J(GetMethodID, class, "i", "(I)I"), 0));
    jfieldID field = J(FromReflectedField, J(ToReflectedField, class, J(GetFieldID, class, "i", "I"), 0));
    REPORT(J(CallIntMethod, kept, method, 5) + J(GetIntField, kept, field));
    jbyte *bytes = J(GetByteArrayElements, file, NULL);
    REPORT(J(DefineClass, "Natives$Defined", loader, bytes, J(GetArrayLength, file)) != NULL);
    J(ReleaseByteArrayElements, file, bytes, JNI_ABORT);
}

JNIEXPORT jdouble Java_Natives_relay(JNIEnv *env, jclass class, jbyte a, jfloat b, jlong c, jdouble d, jchar e, jint f, jint g, jint h,
        jfloat i, jdouble j, jdouble k, jdouble l, jdouble m, jdouble n, jdouble o, jobject p) {
    collect(env);
    jmethodID many = J(GetStaticMethodID, class, "many", "(BFJDCIIIFDDDDDDLjava/lang/Object;)D");
    return J(CallStaticDoubleMethod, class, many, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
}

JNIEXPORT jint Java_Natives_raise(JNIEnv *env, jclass class) { return J(ThrowNew, J(FindClass, "java/io/IOException"), "from C"); }

JNIEXPORT jbyte Java_Natives_over_1loaded___3I(JNIEnv *env, jclass class, jarray array) { return -J(GetArrayLength, array); }

JNIEXPORT jbyte Java_Natives_over_1loaded__Ljava_lang_String_2(JNIEnv *env, jclass class, jstring text) { return 1; }

static void *attached(void *unused) {
    JNIEnv *env;
    jint before = (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10);
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    collect(env);
    REPORT(before);
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

JNIEXPORT void Java_Natives_attach(JNIEnv *env, jclass class) {
    pthread_t thread;
    pthread_create(&thread, NULL, attached, NULL);
    pthread_join(thread, NULL);
}

JNIEXPORT jobject Java_Natives_buffer(JNIEnv *env, jclass class) {
    static char memory[] = "abcd";
    jobject buffer = J(NewDirectByteBuffer, memory, sizeof memory);
    REPORT(J(GetDirectBufferAddress, buffer) == memory); REPORT(J(GetDirectBufferCapacity, buffer));
    return buffer;
}
