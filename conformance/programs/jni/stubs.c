#include <jni.h>

#define J(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(type, name, ...) JNIEXPORT type Java_Stubs_##name(JNIEnv *env, jobject own __VA_OPT__(,) __VA_ARGS__)

/* These leave more in the result register than Java's type has. */
NATIVE(jint, asBoolean, jint bits) { return bits; }
NATIVE(jint, asByte, jint bits) { return bits; }
NATIVE(jint, asChar, jint bits) { return bits; }
NATIVE(jint, asShort, jint bits) { return bits; }
NATIVE(jfloat, half, jfloat value) { return value / 2; }

NATIVE(jlong, spread, jbyte a, jstring b, jlong c, jfloat d, jchar e, jshort f, jstring g, jint h, jdouble i, jint j, jstring k, jboolean l) {
    jlong all[] = {own != NULL, a, b ? J(GetStringLength, b) : -1, c, d, e, f, g ? J(GetStringLength, g) : -1, h, 2 * i, j,
        k ? J(GetStringLength, k) : -1, l};
    unsigned long digest = 0;
    for (unsigned index = 0; index < sizeof all / sizeof *all; index++) digest = digest * 1021 + all[index];
    return digest;
}

NATIVE(jdouble, floats, jfloat a, jdouble b, jfloat c, jdouble d, jfloat e, jdouble f, jfloat g, jdouble h, jint i, jfloat j, jdouble k) {
    return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i + 23 * j + 29 * k;
}

NATIVE(jobject, choose, jint which, jobject given) {
    return which == 0 ? NULL : which == 1 ? given : which == 2 ? own : J(NewStringUTF, "new");
}

NATIVE(jint, kindOfClass) { return J(GetObjectRefType, own); }

NATIVE(jint, raise, jint value) {
    if (value % 3 == 0) J(ThrowNew, J(FindClass, "java/lang/IllegalStateException"), "raised");
    return value;
}

/* Its own reference must outlast the inner calls, whether or not those have any. */
NATIVE(jobject, nest, jint depth, jobject given) {
    jobject kept = depth % 2 ? J(NewLocalRef, given) : given;
    if (depth > 0) {
        jmethodID again = J(GetStaticMethodID, own, "again", "(ILjava/lang/Object;)Ljava/lang/Object;");
        J(CallStaticObjectMethod, own, again, depth - 1, J(NewStringUTF, "inner"));
        J(NewStringUTF, "later");
    }
    return kept;
}

NATIVE(void, leave, jobject object, jint frames) {
    for (int frame = 0; frame < frames; frame++) {
        J(NewLocalRef, object);
        J(PushLocalFrame, 4);
    }
    J(NewLocalRef, object);
    for (int frame = 0; frame < frames; frame++) J(PopLocalFrame, NULL);
}
