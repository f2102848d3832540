//! Calls from Rust into Java.

use abi::Isa;
use abi::call::{EntryCall, Place};
use smallvec::SmallVec;

use crate::{Local, Method, Result, Scope, Value, error, vm};

impl Method {
    /// Calls exactly this method, whose class the caller has initialized. The receiver comes first.
    ///
    /// # Panics
    /// If the arguments are not of the method's kinds.
    pub fn call<'s>(&'static self, cx: &'s Scope, arguments: &[Value<'_>]) -> Result<Value<'s>> {
        self.class().link(cx)?;
        let shape = self.shape();
        assert!(arguments.len() == shape.parameters.len(), "the arguments suit {self}");

        let mut call = EntryCall { method: self.address().into(), ..EntryCall::default() };
        let mut stack = SmallVec::<[u64; 8]>::new();
        for (argument, (kind, place)) in arguments.iter().zip(shape.places(Isa::HOST)) {
            assert!(argument.kind() == Some(kind), "the arguments suit {self}");
            match place {
                Place::General(index) => call.general[index] = argument.bits(),
                Place::Floating(index) => {
                    call.floating[index] = Isa::HOST.to_floating_register(kind, argument.bits())
                }
                Place::Stack(_) => stack.push(argument.bits()),
            }
        }
        (call.stack, call.stack_words) = (stack.as_ptr().addr(), stack.len());
        // SAFETY: the thread is running, and the arguments are where this method's shape wants them.
        os::float::in_standard_mode(|| unsafe { vm().stubs.enter_java(cx.header(), &mut call) });
        cx.check_exception()?;
        let bits = match shape.result {
            Some(kind) if kind.is_floating() => Isa::HOST.from_floating_register(kind, call.floating_result),
            _ => call.general_result,
        };
        // SAFETY: there has been no safepoint since the method returned.
        Ok(unsafe { Value::from_bits(cx, shape.result, bits) })
    }

    /// Calls what this method selects in its receiver's class; a static method is called as it is.
    pub fn call_virtual<'s>(&'static self, cx: &'s Scope, arguments: &[Value<'_>]) -> Result<Value<'s>> {
        if self.flags().is_static() {
            return self.call(cx, arguments);
        }
        let receiver = arguments[0].reference().ok_or_else(|| cx.throw_plain(error::NULL_POINTER))?;
        // The VM makes a few objects, such as strings, before their classes are linked.
        receiver.class().link(cx)?;
        let selected = receiver.class().select(self);
        selected
            .ok_or_else(|| cx.throw_incompatible_receiver(receiver.class(), self.class()))?
            .call(cx, arguments)
    }

    /// Makes an instance of this constructor's class.
    pub fn construct<'s>(&'static self, cx: &'s Scope, arguments: &[Value<'_>]) -> Result<Local<'s>> {
        let object = cx.new_instance(self.class())?;
        let mut all = SmallVec::<[Value<'_>; 8]>::new();
        all.push(object.into());
        all.extend_from_slice(arguments);
        self.call(cx, &all).map(|_| object)
    }
}
