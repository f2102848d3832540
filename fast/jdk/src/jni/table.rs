//! The function table, in the order of `jni.h`.

use std::ptr;

use super::arrays::*;
use super::calls::*;
use super::classes::*;
use super::exceptions::*;
use super::fields::*;
use super::invocation::GetJavaVM;
use super::objects::*;
use super::references::*;
use super::strings::*;

const LENGTH: usize = 236;

#[repr(C)]
pub struct Functions {
    entries: [*const (); LENGTH],
    length: usize,
}

// SAFETY: the entries are addresses of code.
unsafe impl Sync for Functions {}

impl Functions {
    const fn then(mut self, mut entries: &[*const ()]) -> Self {
        while let [first, rest @ ..] = entries {
            self.entries[self.length] = *first;
            self.length += 1;
            entries = rest;
        }
        self
    }
}

macro_rules! row {
    ($($function:expr),* $(,)?) => { &[$($function as *const ()),*] };
}

/// For Object, Boolean, Byte, Char, Short, Int, Long, Float and Double, and then for `void` if asked.
macro_rules! by_type {
    ($functions:tt $(, $void:ty)?) => { by_type!(@ $functions, u64, u64, u64, u64, u64, u64, u64, f32, f64 $(, $void)?) };
    (@ [$only:ident], $($register:ty),*) => { row![$($only::<$register>),*] };
    (@ [$a:ident, $b:ident, $c:ident], $($register:ty),*) => {
        row![$($a::<$register>, $b::<$register>, $c::<$register>),*]
    };
}

const PRIMITIVE_TYPES: usize = 8;

pub static FUNCTIONS: Functions = {
    let table = Functions { entries: [ptr::null(); LENGTH], length: 4 }
        .then(row![GetVersion, DefineClass, FindClass, FromReflectedMethod, FromReflectedField])
        .then(row![ToReflectedMethod, GetSuperclass, IsAssignableFrom, ToReflectedField])
        .then(row![Throw, ThrowNew, ExceptionOccurred, ExceptionDescribe, ExceptionClear, FatalError])
        .then(row![PushLocalFrame, PopLocalFrame, NewGlobalRef, DeleteGlobalRef, DeleteLocalRef])
        .then(row![IsSameObject, NewLocalRef, EnsureLocalCapacity])
        .then(row![AllocObject, NewObject, NewObjectV, NewObjectA, GetObjectClass, IsInstanceOf])
        .then(row![GetMethodID])
        .then(by_type!([CallMethod, CallMethodV, CallMethodA], u64))
        .then(by_type!([CallNonvirtualMethod, CallNonvirtualMethodV, CallNonvirtualMethodA], u64))
        .then(row![GetFieldID])
        .then(by_type!([GetField]))
        .then(by_type!([SetField]))
        .then(row![GetStaticMethodID])
        .then(by_type!([CallStaticMethod, CallStaticMethodV, CallStaticMethodA], u64))
        .then(row![GetStaticFieldID])
        .then(by_type!([GetStaticField]))
        .then(by_type!([SetStaticField]))
        .then(row![NewString, GetStringLength, GetStringChars, ReleaseStringChars])
        .then(row![NewStringUTF, GetStringUTFLength, GetStringUTFChars, ReleaseStringChars])
        .then(row![GetArrayLength, NewObjectArray, GetObjectArrayElement, SetObjectArrayElement])
        .then(row![NewArray::<bool>, NewArray::<i8>, NewArray::<u16>, NewArray::<i16>])
        .then(row![NewArray::<i32>, NewArray::<i64>, NewArray::<f32>, NewArray::<f64>])
        .then(&[GetArrayElements as *const (); PRIMITIVE_TYPES])
        .then(&[ReleaseArrayElements as *const (); PRIMITIVE_TYPES])
        .then(&[GetArrayRegion as *const (); PRIMITIVE_TYPES])
        .then(&[SetArrayRegion as *const (); PRIMITIVE_TYPES])
        .then(row![RegisterNatives, UnregisterNatives, MonitorEnter, MonitorExit, GetJavaVM])
        .then(row![GetStringRegion, GetStringUTFRegion])
        .then(row![GetPrimitiveArrayCritical, ReleasePrimitiveArrayCritical])
        // A critical string is a copy too: most strings are not kept as UTF-16.
        .then(row![GetStringChars, ReleaseStringChars])
        .then(row![NewWeakGlobalRef, DeleteGlobalRef, ExceptionCheck])
        .then(row![NewDirectByteBuffer, GetDirectBufferAddress, GetDirectBufferCapacity])
        .then(row![GetObjectRefType, GetModule, IsVirtualThread, GetStringUTFLengthAsLong]);
    assert!(table.length == LENGTH);
    table
};
