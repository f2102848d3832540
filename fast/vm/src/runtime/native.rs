//! Native methods, and the methods whose every call is an error.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use abi::frame::baseline;
use abi::thread::ThreadHeader;
use parking_lot::Mutex;

use super::foreign::{Foreign, ForeignCall};
use crate::frame::{self, Origin};
use crate::method::Synthetic;
use crate::{Local, Method, MethodRef, Result, Scope, Thread, Thrown, Value, error, vm};

type Function = dyn for<'s> Fn(&'s Scope, Arguments<'s>) -> Result<Value<'s>> + Send + Sync;

/// A native method's code. It runs in the VM, with the lock of a synchronized method held. Its result must
/// be of the method's kind, and narrowed.
pub struct Native {
    function: Box<Function>,
    foreign: Option<Box<Foreign>>,
}

impl Native {
    pub fn new(
        function: impl for<'s> Fn(&'s Scope, Arguments<'s>) -> Result<Value<'s>> + Send + Sync + 'static,
    ) -> Self {
        Self { function: Box::new(function), foreign: None }
    }

    /// Says that the code only makes this call, which a stub can then do in its place.
    pub fn calling(self, call: Option<ForeignCall>) -> Self {
        Self { foreign: call.map(Foreign::new), ..self }
    }

    /// For code that stands in for this, with the same arguments.
    pub fn call<'s>(&self, cx: &'s Scope, arguments: Arguments<'s>) -> Result<Value<'s>> {
        (self.function)(cx, arguments)
    }
}

/// A native method's arguments, where its frame holds them. The receiver, if any, is the first.
#[derive(Clone, Copy)]
pub struct Arguments<'s> {
    method: MethodRef,
    first: &'s std::cell::Cell<u64>,
}

impl<'s> Arguments<'s> {
    /// # Safety
    /// `first` must be local 0 of a baseline frame that lasts for `'s`.
    #[inline]
    pub(super) unsafe fn at(first: *mut u64) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let method = Method::from_address(*frame::at(first.addr(), baseline::METHOD - baseline::slot(0)));
            Self { method, first: &*first.cast() }
        }
    }

    #[inline]
    pub fn method(self) -> MethodRef {
        self.method
    }

    /// Where the argument in this local is; a long or double takes two, and lies in the first. The collector
    /// updates a reference there, so the place of one that is not null can serve as a `jobject`.
    #[inline]
    pub fn slot(self, local: usize) -> *mut u64 {
        assert!(local < self.method.header().max_locals.into());
        ptr::with_exposed_provenance_mut::<u64>(self.first.as_ptr().addr()).wrapping_sub(local)
    }

    /// The bits of a primitive argument. An int or float is in the low half.
    #[inline]
    pub fn bits(self, local: usize) -> u64 {
        // SAFETY: the frame has this slot.
        unsafe { *self.slot(local) }
    }

    /// # Safety
    /// The argument in this local must be a reference.
    #[inline]
    pub unsafe fn reference(self, local: usize) -> Option<Local<'s>> {
        // SAFETY: the slot is a root while the method runs.
        unsafe { Local::from_slot(self.slot(local).cast()) }
    }

    /// All of them, in order.
    pub fn values(self) -> impl Iterator<Item = Value<'s>> {
        let mut next = 0;
        self.method.shape().parameters.iter().map(move |&kind| {
            let local = next;
            next += kind.slots();
            let bits = self.bits(local);
            match kind {
                abi::Kind::Int => Value::Int(bits as i32),
                abi::Kind::Long => Value::Long(bits as i64),
                abi::Kind::Float => Value::Float(f32::from_bits(bits as u32)),
                abi::Kind::Double => Value::Double(f64::from_bits(bits)),
                // SAFETY: the shape says so.
                abi::Kind::Reference => Value::Reference(unsafe { self.reference(local) }),
            }
        })
    }
}

#[derive(Default)]
pub(crate) struct Binding {
    current: AtomicPtr<Native>,
    /// A replaced binding may still be running.
    #[expect(clippy::vec_box, reason = "bindings must keep their addresses")]
    all: Mutex<Vec<Box<Native>>>,
}

impl Method {
    /// `RegisterNatives`. With `None` the next call links the method again.
    pub fn bind(&self, native: Option<Native>) {
        let binding = &self.data().native;
        let mut all = binding.all.lock();
        let current = native.map_or(ptr::null_mut(), |native| &raw mut **all.push_mut(Box::new(native)));
        let stub = self.bound().and_then(|earlier| earlier.foreign.as_ref()?.entry());
        binding.current.store(current, Ordering::Release);
        if stub.is_some_and(|stub| self.header().entry.load(Ordering::Relaxed) == u64::from(stub)) {
            self.set_entry(vm().stubs.native_entry(self).expect("the method has been called"));
        }
    }

    #[cold]
    fn call_directly(&self, native: &Native, foreign: &Foreign) {
        let binding = &self.data().native;
        let _no_rebinding = binding.all.lock();
        if ptr::eq(binding.current.load(Ordering::Relaxed), native)
            && !self.is_obsolete()
            && let Some(entry) = foreign.make_stub(self)
        {
            self.set_entry(entry);
        }
    }

    /// Takes over the code that an earlier version of a native method is bound to, which its class keeps.
    pub(crate) fn inherit_binding(&self, earlier: &Self) {
        if let Some(native) = earlier.bound().filter(|_| self.flags().is_native()) {
            self.data().native.current.store(ptr::from_ref(native).cast_mut(), Ordering::Release);
        }
    }

    #[inline]
    fn bound(&self) -> Option<&Native> {
        // SAFETY: a binding lives as long as its method.
        unsafe { self.existing_data()?.native.current.load(Ordering::Acquire).as_ref() }
    }
}

/// The [`NativeFunction`](abi::method::NativeFunction) of every method without bytecode.
pub(super) extern "C" fn call(header: &ThreadHeader, first: *mut u64) -> u64 {
    let body = |cx: &Scope| {
        // SAFETY: `first` is local 0 of this method's frame.
        let arguments = unsafe { Arguments::at(first) };
        // A `Value` that left the guard would be copied by loads wider than its stores, which stall.
        cx.guard(|| run(cx, arguments).map(Value::bits)).unwrap_or_else(|_| {
            cx.unwind(Origin::Instruction);
            0
        })
    };
    // SAFETY: generated code runs only on the current thread, in the running state.
    unsafe { Scope::open(Thread::of(header), body) }
}

#[inline]
fn run<'s>(cx: &'s Scope, arguments: Arguments<'s>) -> Result<Value<'s>> {
    let method = arguments.method;
    let native = loop {
        match method.bound() {
            Some(native) => break native,
            None if method.only_throws() => return Err(refuse(cx, arguments)),
            None if method.synthetic() == Some(Synthetic::RootConstructor) => {
                return receiver(arguments)
                    .map_or(Ok(()), |object| cx.register_finalizer(object))
                    .map(Value::from);
            }
            None => method.bind(Some(vm().host.link_native(cx, method)?)),
        }
    };
    if !method.flags().is_synchronized() {
        if let Some(foreign) = native.foreign.as_ref().filter(|foreign| foreign.has_become_hot()) {
            method.call_directly(native, foreign);
        }
        return native.call(cx, arguments);
    }
    let locked = receiver(arguments).unwrap_or_else(|| method.class().mirror(cx));
    cx.synchronized(cx.keep(locked), || native.call(cx, arguments))
}

fn receiver(arguments: Arguments<'_>) -> Option<Local<'_>> {
    // SAFETY: a receiver is a reference.
    if arguments.method.flags().is_static() { None } else { unsafe { arguments.reference(0) } }
}

#[cold]
fn refuse(cx: &Scope, arguments: Arguments<'_>) -> Thrown {
    let method = arguments.method;
    let class = receiver(arguments).map_or(method.class(), Local::class);
    match method.synthetic() {
        Some(Synthetic::NotPublic) => {
            cx.throw(error::ILLEGAL_ACCESS, format!("'{method}' is not public in {class}"))
        }
        Some(_) => {
            cx.throw(error::INCOMPATIBLE_CLASS_CHANGE, format!("Conflicting default methods for '{method}'"))
        }
        None => {
            let holder = method.class();
            let kind = if holder.is_interface() { "interface" } else { "abstract class" };
            let signature = method.to_string().replacen(&format!("{holder}."), "", 1);
            let message = format!(
                "Receiver class {class} does not define or inherit an implementation of the resolved method \
                 'abstract {signature}' of {kind} {holder}."
            );
            cx.throw(error::ABSTRACT_METHOD, message)
        }
    }
}
