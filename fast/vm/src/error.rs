//! Java exceptions in Rust code.

use std::cell::Cell;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::{ClassRef, Global, KnownClass, KnownField, KnownMethod, Local, Reference, Scope, Vm, vm};

/// An exception is pending in the current thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Thrown(pub(crate) ());

pub type Result<T, E = Thrown> = std::result::Result<T, E>;

pub const ABSTRACT_METHOD: &str = "java/lang/AbstractMethodError";
pub const ARITHMETIC: &str = "java/lang/ArithmeticException";
pub const ARRAY_INDEX: &str = "java/lang/ArrayIndexOutOfBoundsException";
pub const ARRAY_STORE: &str = "java/lang/ArrayStoreException";
pub const CLASS_CAST: &str = "java/lang/ClassCastException";
pub const CLASS_CIRCULARITY: &str = "java/lang/ClassCircularityError";
pub const CLASS_FORMAT: &str = "java/lang/ClassFormatError";
pub const CLASS_NOT_FOUND: &str = "java/lang/ClassNotFoundException";
pub const ILLEGAL_ACCESS: &str = "java/lang/IllegalAccessError";
pub const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";
pub const ILLEGAL_MONITOR_STATE: &str = "java/lang/IllegalMonitorStateException";
pub const INCOMPATIBLE_CLASS_CHANGE: &str = "java/lang/IncompatibleClassChangeError";
pub const INSTANTIATION: &str = "java/lang/InstantiationError";
pub const INTERNAL: &str = "java/lang/InternalError";
pub const INTERRUPTED: &str = "java/lang/InterruptedException";
pub const LINKAGE: &str = "java/lang/LinkageError";
pub const NEGATIVE_ARRAY_SIZE: &str = "java/lang/NegativeArraySizeException";
pub const NO_CLASS_DEF_FOUND: &str = "java/lang/NoClassDefFoundError";
pub const NO_SUCH_FIELD: &str = "java/lang/NoSuchFieldError";
pub const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";
pub const NULL_POINTER: &str = "java/lang/NullPointerException";
pub const OUT_OF_MEMORY: &str = "java/lang/OutOfMemoryError";
pub const SECURITY: &str = "java/lang/SecurityException";
pub const UNSATISFIED_LINK: &str = "java/lang/UnsatisfiedLinkError";
pub const VERIFY: &str = "java/lang/VerifyError";

pub static LINKAGE_ERROR: KnownClass = KnownClass::new(LINKAGE);
pub static MESSAGE: KnownField<Reference> = KnownField::new("java/lang/Throwable", "detailMessage");
pub static CAUSE: KnownField<Reference> = KnownField::new("java/lang/Throwable", "cause");
static STACK_OVERFLOW_ERROR: KnownClass = KnownClass::new("java/lang/StackOverflowError");
static OUT_OF_MEMORY_ERROR: KnownClass = KnownClass::new(OUT_OF_MEMORY);
static INIT_CAUSE: KnownMethod =
    KnownMethod::new("java/lang/Throwable", "initCause", "(Ljava/lang/Throwable;)Ljava/lang/Throwable;");

/// What an `OutOfMemoryError` is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhausted {
    Heap,
    ArrayLength,
    /// Low memory, for classes or their stubs.
    Metadata,
}

impl Exhausted {
    const ALL: [Self; 3] = [Self::Heap, Self::ArrayLength, Self::Metadata];

    const fn message(self) -> &'static str {
        match self {
            Self::Heap => "Java heap space",
            Self::ArrayLength => "Requested array size exceeds VM limit",
            Self::Metadata => "Metaspace",
        }
    }
}

/// An error for each kind of [`Exhausted`], to throw when there is no room for a new one.
#[derive(Default)]
pub(crate) struct Reserve {
    shared: OnceLock<Vec<Global>>,
    /// For the first few times: errors that have room for a stack trace.
    spare: Mutex<Vec<Global>>,
}

const SPARE_ERRORS: usize = 4;

thread_local! {
    /// Set while this thread makes an `OutOfMemoryError`, which may itself find no room.
    static REPORTING_EXHAUSTION: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn is_reporting_exhaustion() -> bool {
    REPORTING_EXHAUSTION.get()
}

impl crate::Thread {
    /// Whether the current thread has one pending. It may be safe, since a collection only moves the exception.
    #[inline]
    pub fn has_exception(&self) -> bool {
        // SAFETY: the cell is an aligned word, which a collector replaces whole.
        unsafe { self.pending_exception.as_ptr().read_volatile() != 0 }
    }
}

impl Scope {
    /// Makes the VM able to throw. Until then any exception ends the process, with its message.
    /// Call it once `String`, `System`, `Class` and the main `Thread` are initialized.
    pub fn prepare_errors(&self) -> Result<()> {
        STACK_OVERFLOW_ERROR.initialized(self)?;
        let class = OUT_OF_MEMORY_ERROR.initialized(self)?;
        let make = |what: Exhausted| {
            let error = self.new_bare_instance(class)?;
            MESSAGE.set(error, Some(self.new_string(what.message())?));
            Ok(Global::strong(error))
        };
        let errors = Exhausted::ALL.into_iter().map(make).collect::<Result<_>>()?;
        vm().reserve.shared.get_or_init(|| errors);
        for _ in 0..SPARE_ERRORS {
            let error = self.new_bare_instance(class)?;
            vm().host.reserve_stack_trace(self, error)?;
            vm().reserve.spare.lock().push(Global::strong(error));
        }
        Ok(())
    }

    pub fn throw_object(&self, exception: Local<'_>) -> Thrown {
        self.pending_exception.set(exception.address());
        Thrown(())
    }

    /// Throws a new instance of the boot loader's class `name`, or whatever prevents making one.
    #[cold]
    pub fn throw(&self, name: &str, message: impl AsRef<str>) -> Thrown {
        self.throw_named(name, Some(message.as_ref()), None)
    }

    /// Without a message.
    #[cold]
    pub fn throw_plain(&self, name: &str) -> Thrown {
        self.throw_named(name, None, None)
    }

    #[cold]
    pub fn throw_named(&self, name: &str, message: Option<&str>, cause: Option<Local<'_>>) -> Thrown {
        if vm().reserve.shared.get().is_none() {
            Vm::abort(&format!("{}: {}", name.replace('/', "."), message.unwrap_or_default()));
        }
        self.pending_exception.set(0);
        self.raise(|cx| {
            let class = vm().loaders.boot().resolve(cx, name.as_bytes())?;
            cx.new_exception(class, message.map(|text| cx.new_string(text)).transpose()?, cause)
        })
    }

    /// Throws what `make` gives, or what it throws.
    pub fn raise(&self, make: impl for<'s> FnOnce(&'s Scope) -> Result<Local<'s>>) -> Thrown {
        self.nested(|cx| make(cx).map_or_else(|thrown| thrown, |exception| cx.throw_object(exception)))
    }

    /// An instance of a throwable class, by its constructor with a message or without one.
    pub fn new_exception(
        &self,
        class: ClassRef,
        message: Option<Local<'_>>,
        cause: Option<Local<'_>>,
    ) -> Result<Local<'_>> {
        let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
        let missing = || self.throw(NO_SUCH_METHOD, format!("{class}.<init>{descriptor}"));
        let constructor = class.find_method(b"<init>", descriptor.as_bytes()).ok_or_else(missing)?;
        let exception = constructor.construct(self, message.map(Into::into).as_slice())?;
        if cause.is_some() {
            INIT_CAUSE.call(self, &[exception.into(), cause.into()])?;
        }
        Ok(exception)
    }

    /// `Err` if an exception is pending.
    #[inline]
    pub fn check_exception(&self) -> Result<()> {
        if self.pending_exception.get() == 0 { Ok(()) } else { Err(Thrown(())) }
    }

    /// The pending exception, which stays pending.
    pub fn peek_exception(&self) -> Option<Local<'_>> {
        // SAFETY: the field is a root.
        unsafe { self.adopt(self.pending_exception.get()) }
    }

    /// Takes the pending exception.
    pub fn catch(&self, _: Thrown) -> Local<'_> {
        let exception = self.peek_exception().expect("an exception was thrown");
        self.pending_exception.set(0);
        exception
    }

    /// Takes the pending exception if it is of `class`.
    pub fn catch_only(&self, thrown: Thrown, class: &KnownClass) -> Result<Local<'_>> {
        let matches = self.peek_exception().is_some_and(|exception| class.is_supertype_of(exception.class()));
        if matches { Ok(self.catch(thrown)) } else { Err(thrown) }
    }

    /// An error whose constructor does not run, since there may be no stack or heap for it.
    fn new_bare_error(&self, class: &KnownClass, message: Option<Local<'_>>) -> Result<Local<'_>> {
        let error = self.new_bare_instance(class.get(self)?)?;
        MESSAGE.set(error, message);
        vm().host.fill_in_stack_trace(self, error)?;
        Ok(error)
    }

    #[cold]
    pub fn stack_overflow(&self) -> Thrown {
        vm().host.forget_scoped_values(self);
        self.raise(|cx| cx.new_bare_error(&STACK_OVERFLOW_ERROR, None))
    }

    #[cold]
    pub fn out_of_memory(&self, what: Exhausted) -> Thrown {
        let Some(reserve) = vm().reserve.shared.get() else {
            Vm::abort(&format!("java.lang.OutOfMemoryError: {}", what.message()));
        };
        let shared = reserve[what as usize].get(self).expect("the reserve is strong");
        if REPORTING_EXHAUSTION.replace(true) {
            return self.throw_object(shared);
        }
        vm().host.forget_scoped_values(self);
        vm().host.memory_exhausted(self, what.message());
        let message = MESSAGE.get(self, shared);
        let spare = || {
            let error = vm().reserve.spare.lock().pop()?.get(self)?;
            MESSAGE.set(error, message);
            vm().host.fill_in_stack_trace(self, error).ok().map(|()| error)
        };
        let fresh = self.new_bare_error(&OUT_OF_MEMORY_ERROR, message).ok().or_else(spare);
        REPORTING_EXHAUSTION.set(false);
        self.throw_object(fresh.unwrap_or(shared))
    }

    #[cold]
    pub fn throw_incompatible_receiver(&self, receiver: ClassRef, interface: ClassRef) -> Thrown {
        let message = format!("Class {receiver} does not implement the requested interface {interface}");
        self.throw(INCOMPATIBLE_CLASS_CHANGE, message)
    }
}

/// The class, message and cause of a linkage error, for throwing its like at every later attempt.
#[derive(Debug)]
pub(crate) struct Remembered {
    class: ClassRef,
    message: Option<Vec<u16>>,
    cause: Option<Box<Remembered>>,
}

impl Remembered {
    pub(crate) fn new(class: ClassRef, message: &str) -> Self {
        Self { class, message: Some(message.encode_utf16().collect()), cause: None }
    }

    /// Only the boot loader's classes are kept, since others may be unloaded.
    pub(crate) fn of(cx: &Scope, error: Local<'_>) -> Self {
        let one = |error: Local<'_>| {
            let class = error.class().superclasses().find(|class| class.loader().is_boot());
            let message = MESSAGE.get(cx, error).map(|message| cx.utf16_of(message));
            Self { class: class.expect("Object is a boot class"), message, cause: None }
        };
        let cause = CAUSE.get(cx, error).filter(|&cause| cause != error);
        Self { cause: cause.map(|cause| Box::new(one(cause))), ..one(error) }
    }

    pub(crate) fn make<'s>(&self, cx: &'s Scope) -> Result<Local<'s>> {
        let message = self.message.as_ref().map(|units| cx.string_from_utf16(units)).transpose()?;
        let error = cx.new_exception(self.class, message, None)?;
        // A cause whose class has no such constructor is left out.
        match self.cause.as_ref().map(|cause| cause.make(cx)) {
            Some(Ok(cause)) => CAUSE.set(error, Some(cause)),
            Some(Err(thrown)) => drop(cx.catch_only(thrown, &LINKAGE_ERROR)?),
            None => {}
        }
        Ok(error)
    }
}
