//! What HotSpot's `libjvm.so` gives the JDK: JNI, the `JVM_*` entry points and the natives that the VM binds
//! itself. All that depends on the JDK's version is here.

mod boot;
mod builtin;
mod c;
mod classes;
mod linking;
mod management;
mod security;
mod stack;
mod exception;
mod export;
mod home;
mod host;
mod jni;
mod jvm;
mod native;
mod options;
mod reflection;
mod signals;
mod thread_dump;
mod threads;

pub use c::library::Library;
pub use home::Jdk;
