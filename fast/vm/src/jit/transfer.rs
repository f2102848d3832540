//! Transfers that rebuild a frame: into the interpreter, and from a method's start into its optimized code.

use abi::Isa;
use abi::body::Location;
use abi::call::{EntryCall, Place};
use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, STACK_ARGUMENTS, baseline as layout};

use super::deoptimize::result_of_invoke;
use crate::frame::{Frame, at};
use crate::{Local, MethodRef, Scope, Value, vm};

pub(super) struct InterpreterFrame {
    pub method: MethodRef,
    pub bytecode_index: u32,
    pub locked: Location,
    /// The locals, then the operand stack.
    pub slots: &'static [Location],
}

/// How the innermost frame goes on.
#[derive(Clone, Copy)]
pub(super) enum Resumption<'s> {
    Entry,
    Execute,
    /// Its invoke has given this.
    Return(Value<'s>),
    Throw(Local<'s>),
}

/// Stack memory that is put together apart, since the runtime's own frames are where it will go.
struct Image {
    /// The address after the last word.
    top: usize,
    words: Vec<u64>,
}

impl Image {
    fn bottom(&self) -> usize {
        self.top - 8 * self.words.len()
    }

    fn word(&mut self, fp: usize, offset: i32) -> &mut u64 {
        let index = (fp.wrapping_add_signed(offset as isize) - self.bottom()) / 8;
        &mut self.words[index]
    }

    fn set_half(&mut self, fp: usize, offset: i32, value: u32) {
        *self.word(fp, offset) |= u64::from(value) << (8 * (offset & 4));
    }
}

/// The bytes from an interpreter frame's frame pointer down to its stack pointer.
fn extent(method: MethodRef) -> usize {
    (layout::size(method.header().max_locals, method.header().max_stack) + layout::INTERPRETER_EXTRA) as usize
}

/// Has the current runtime call go on in `frames`, the innermost first, in place of `frame` and all newer ones.
/// `bits` reads their values.
pub(super) fn to_interpreter(
    cx: &Scope,
    frame: &Frame,
    mut frames: Vec<InterpreterFrame>,
    bits: impl Fn(Location) -> u64,
    resumption: Resumption<'_>,
) {
    const LINKAGE: usize = STACK_ARGUMENTS as usize;
    let stubs = &vm().stubs;
    let (innermost, mut returned) = (&mut frames[0], Value::Void);
    let target = match resumption {
        Resumption::Entry => stubs.layout.resume_entry,
        Resumption::Execute => stubs.layout.reexecute,
        Resumption::Return(result) => {
            returned = result;
            innermost.bytecode_index = innermost.method.instruction(innermost.bytecode_index).1;
            stubs.layout.reexecute
        }
        Resumption::Throw(exception) => {
            cx.header().result.set(exception.address() as u64);
            stubs.layout.rethrow
        }
    };

    let size = frames.iter().map(|frame| extent(frame.method) + LINKAGE).sum::<usize>() - LINKAGE;
    let mut image = Image { top: frame.fp, words: vec![0; size / 8] };
    let mut fp = frame.fp;
    for (depth, InterpreterFrame { method, bytecode_index, locked, slots }) in
        frames.into_iter().enumerate().rev()
    {
        // An inlined method may never have been called.
        if !method.is_prepared() {
            method.prepare();
        }
        image.set_half(fp, layout::METHOD, method.address());
        image.set_half(fp, layout::BYTECODE_INDEX, bytecode_index);
        *image.word(fp, layout::LOCKED) = bits(locked);
        (0..).zip(slots).for_each(|(index, &location)| *image.word(fp, layout::slot(index)) = bits(location));
        let mut used = slots.len() as u32;
        if let Some(kind) = returned.kind().filter(|_| depth == 0) {
            *image.word(fp, layout::slot(used)) = returned.bits();
            used += kind.slots() as u32;
        }
        image.set_half(fp, layout::STACK_DEPTH, used - u32::from(method.header().max_locals));
        if depth != 0 {
            let callee = fp - extent(method) - LINKAGE;
            let returns_to = stubs.layout.after_call(result_of_invoke(method, bytecode_index));
            *image.word(callee, CALLER_FRAME) = fp as u64;
            *image.word(callee, RETURN_ADDRESS) = stubs.shared(returns_to) as u64;
            fp = callee;
        }
    }

    let transfer = &cx.header().transfer;
    transfer.pc.set(stubs.shared(target));
    transfer.fp.set(fp);
    transfer.sp.set(image.bottom());
    transfer.image_words.set(image.words.len());
    transfer.image.set(cx.jit.hand_over(image.words));
}

/// Turns a baseline frame that has not begun into a new call of its method's present entry.
pub(super) fn call_again(cx: &Scope, frame: &Frame, method: MethodRef) {
    let stubs = &vm().stubs;
    let (mut call, mut slot) = (EntryCall { method: method.address().into(), ..EntryCall::default() }, 0);
    for (kind, place) in method.shape().places(Isa::HOST) {
        // SAFETY: the arguments are the frame's first locals.
        let bits = unsafe { *at::<u64>(frame.fp, layout::slot(slot)) };
        match place {
            Place::General(index) => call.general[index] = bits,
            Place::Floating(index) => call.floating[index] = Isa::HOST.to_floating_register(kind, bits),
            // SAFETY: the argument came from this word, which no collection updates.
            Place::Stack(index) => unsafe { *at(frame.fp, STACK_ARGUMENTS + 8 * index as i32) = bits },
        }
        slot += kind.slots() as u32;
    }
    cx.jit.repeated_call.replace(call);
    cx.header().result.set(cx.jit.repeated_call.as_ptr().expose_provenance() as u64);
    frame.resume_at(cx, stubs.shared(stubs.layout.call_again));
}
