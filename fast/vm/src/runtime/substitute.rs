//! Rust code that takes the calls of a library method in every tier, and leaves those that it declines to the
//! method's bytecode.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use abi::thread::ThreadHeader;

use crate::frame::Origin;
use crate::{Arguments, Method, Scope, Thread, Value, vm};

/// Gives the method's result, or `None` having changed nothing. It throws nothing: the bytecode does that. After
/// a safepoint it may use only the references that the bytecode does.
pub type Substitute = for<'s> fn(&'s Scope, Arguments<'s>) -> Option<Value<'s>>;

pub(crate) struct Substitution {
    function: Substitute,
    /// The best code that the bytecode has become.
    bytecode_entry: AtomicU32,
}

impl Method {
    pub(crate) fn find_substitute(&'static self) -> Option<Substitute> {
        let is_library_code = self.class().loader().is_boot() && self.runs_bytecode();
        is_library_code.then(|| vm().host.find_substitute(self))?.filter(|_| !self.may_be_instrumented())
    }

    /// The entry that calls are to take, given the bytecode's first. `None` if code memory is full.
    pub(super) fn substitute_for(&'static self, entry: u32) -> Option<u32> {
        let Some(function) = self.find_substitute() else { return Some(entry) };
        self.data()
            .substitution
            .get_or_init(|| Box::new(Substitution { function, bytecode_entry: entry.into() }));
        vm().stubs.substitute_entry(self.shape(), call)
    }

    /// Sends the calls of a method that has been prepared to other code. A substitute still comes first.
    pub(crate) fn set_entry(&self, entry: u32) {
        match self.data().substitution.get() {
            Some(substitution) => substitution.bytecode_entry.store(entry, Release),
            None => self.header().entry.store(entry.into(), Release),
        }
    }
}

extern "C" fn call(header: &ThreadHeader, first: *mut u64) -> u64 {
    let body = |cx: &Scope| {
        // SAFETY: `first` is local 0 of this method's frame.
        let arguments = unsafe { Arguments::at(first) };
        // A weak processor may see the entry before the record that was stored ahead of it.
        let substitution = arguments.method().data().substitution.wait();
        match cx.guard(|| Ok((substitution.function)(cx, arguments))) {
            Ok(Some(result)) => {
                header.result.set(0);
                return result.bits();
            }
            Ok(None) => header.result.set(substitution.bytecode_entry.load(Acquire).into()),
            Err(_) => cx.unwind(Origin::Prologue),
        }
        0
    };
    // SAFETY: generated code runs only on the current thread, in the running state.
    unsafe { Scope::open(Thread::of(header), body) }
}
