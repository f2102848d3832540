//! What the VM needs from the class library's side.

use std::time::Duration;

use classfile::{ClassImage, FormatError};

use crate::loader::{ClassFile, Subject, Transformed};
use crate::thread::Status;
use crate::{ClassRef, EditionRef, Local, MethodRef, Native, Result, Scope};

/// A class file that the boot loader found.
#[derive(Debug)]
pub struct BootClass {
    pub file: Result<ClassFile, FormatError>,
    /// Where it came from, such as `jrt:/java.base`.
    pub source: String,
}

/// A static method that stands in for a call through `java.lang.invoke`, and its last argument.
#[derive(Clone, Copy, Debug)]
pub struct Adapter<'s> {
    pub method: MethodRef,
    pub appendix: Option<Local<'s>>,
}

/// The faults of linking whose messages differ between versions of the JDK.
#[derive(Clone, Copy, Debug)]
pub enum Mismatch<'a> {
    MissingField { class: ClassRef, name: &'a [u8], descriptor: &'a [u8] },
    WrongName { asked: &'a [u8], found: &'a [u8] },
}

/// Everything that differs between versions of the JDK. The VM caches the results of linking and
/// remembers failures; racing threads may each be asked, and one answer wins.
pub trait Host: Send + Sync {
    fn find_boot_class(&self, name: &[u8]) -> Option<BootClass>;

    /// Whether the address is in a mapped file of boot classes. A signal handler asks.
    fn maps_boot_classes(&self, address: usize) -> bool;

    /// What agents make of a class file that is about to be defined, if they change it.
    fn transform(&self, cx: &Scope, subject: Subject<'_>, bytes: &[u8]) -> Option<Transformed>;

    /// Finds a native method's code at its first call, or throws `UnsatisfiedLinkError`.
    fn link_native(&self, cx: &Scope, method: MethodRef) -> Result<Native>;

    /// Frees the JNI local references of the call of C that is returning. Must not reach a safepoint.
    fn end_foreign_call(&self, cx: &Scope);

    /// Attaches the current thread, which is making its first upcall, until it ends. `None` if memory is out.
    fn attach_caller(&self) -> Option<&'static crate::Thread>;

    /// Prints the stack trace to standard error.
    fn print_exception(&self, cx: &Scope, exception: Local<'_>);

    /// Faster code for a method of the boot loader that has bytecode and is not synchronized.
    fn find_substitute(&self, method: &crate::Method) -> Option<crate::Substitute>;

    /// Verifies a class file that has no usable `StackMapTable`.
    fn verify_old_class(&self, cx: &Scope, class: ClassRef, image: &ClassImage) -> Result<()>;

    /// Runs the bootstrap method of the `InvokeDynamic` constant at `index`.
    fn link_call_site<'s>(&self, cx: &'s Scope, caller: EditionRef, index: u16) -> Result<Adapter<'s>>;

    /// Links a call of a signature-polymorphic method of `holder` that is not a VM primitive.
    fn link_polymorphic<'s>(
        &self,
        cx: &'s Scope,
        caller: ClassRef,
        holder: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Adapter<'s>>;

    /// Resolves the `MethodType`, `MethodHandle` or `Dynamic` constant at `index`. A primitive comes boxed.
    fn link_constant<'s>(&self, cx: &'s Scope, caller: EditionRef, index: u16) -> Result<Option<Local<'s>>>;

    /// The message of the error.
    fn describe(&self, mismatch: Mismatch<'_>) -> String;

    /// Must not reach a safepoint.
    fn has_security_manager(&self, cx: &Scope) -> bool;

    /// Lets the security manager refuse `from` the package of `class`.
    fn check_package_access(&self, cx: &Scope, from: ClassRef, class: ClassRef) -> Result<()>;

    /// Records the current stack in a throwable whose constructor did not run. Runs no Java code.
    fn fill_in_stack_trace(&self, cx: &Scope, throwable: Local<'_>) -> Result<()>;

    /// Gives a throwable room for a short stack trace, so that filling it in cannot fail.
    fn reserve_stack_trace(&self, cx: &Scope, throwable: Local<'_>) -> Result<()>;

    /// An `OutOfMemoryError` with this message is about to be thrown. Runs no Java code.
    fn memory_exhausted(&self, cx: &Scope, message: &str);

    /// Stores what `Thread.getState` reads. Must not reach a safepoint.
    fn set_thread_status(&self, cx: &Scope, thread: Local<'_>, status: Status);

    /// An error is about to be thrown that may keep `finally` blocks from restoring the bindings of scoped values.
    fn forget_scoped_values(&self, cx: &Scope);

    /// `None` if a virtual thread stays on its carrier while it holds a monitor or waits for one.
    fn scheduler(&self) -> Option<&dyn Scheduler>;
}

/// What the class library must know of virtual threads that leave their carriers for a monitor. Nothing here may reach
/// a safepoint.
pub trait Scheduler {
    fn may_unmount(&self, thread: Local<'_>) -> bool;

    /// The current thread is about to be unmounted, until it is [unblocked](Scope::take_unblocked).
    fn blocks(&self, thread: Local<'_>);

    /// Likewise, or until it is interrupted or the time is up.
    fn waits(&self, thread: Local<'_>, timeout: Option<Duration>);

    /// A thread that waited now only needs the monitor.
    fn notified(&self, thread: Local<'_>);
}
