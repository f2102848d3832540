//! What HotSpot's `libjvm.so` gives the JDK: JNI, the `JVM_*` entry points and the natives that the VM binds
//! itself. All that depends on the JDK's version is here.

mod agents;
mod attach;
mod boot;
mod builtin;
mod c;
mod classes;
mod diagnostics;
pub mod embed;
mod exception;
mod export;
mod home;
mod host;
mod jni;
mod jvm;
mod linking;
mod management;
mod native;
mod options;
mod reflection;
mod release;
mod security;
mod signals;
mod stack;
mod substitutes;
mod thread_fields;
mod threads;
mod virtual_threads;

pub use c::library::Library;
pub use home::Jdk;
pub use options::Help;
pub use release::Release;

#[global_allocator]
static ALLOCATOR: os::reserve::Allocator = os::reserve::Allocator;
