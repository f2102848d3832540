//! Where the compilers meet the running VM.

use std::sync::atomic::Ordering::Relaxed;

use abi::body::{ColdTables, OptimizedTables};

use crate::frame::{Frame, Frames};
use crate::{ClassRef, MethodRef, Options, Result, Scope, World};

pub struct Jit;

impl Jit {
    pub(crate) fn new(_: &Options) -> Result<Self, String> {
        Ok(Self)
    }

    /// The process is about to end.
    pub fn shut_down(&self, _: &Scope) {}
}

#[derive(Default)]
pub struct MethodState {}

#[derive(Default)]
pub struct ClassState {}

#[derive(Default)]
pub struct ThreadState {}

pub struct Cold {
    pub method: MethodRef,
    pub tables: ColdTables,
}

pub struct Optimized {
    /// By `MethodId`. A frame keeps the first one's class alive.
    pub methods: Box<[MethodRef]>,
    pub tables: OptimizedTables,
}

/// Before the method's first call. It must not reach a safepoint.
pub(crate) fn method_prepared(method: MethodRef) {
    method.header().invocations_left.store(i32::MAX, Relaxed);
    method.header().back_edges_left.store(i32::MAX, Relaxed);
}

pub(crate) fn invocation_overflow(cx: &Scope) -> Result<()> {
    method_prepared(Frames::newest(cx).baseline_position().0);
    Ok(())
}

pub(crate) fn back_edge_overflow(cx: &Scope) -> Result<()> {
    invocation_overflow(cx)
}

pub(crate) fn sample(_: &Scope, _is_at_entry: bool) {}

/// Replaces the frame that called the runtime with interpreter frames.
pub(crate) fn deoptimize(_: &Scope, _is_lazy: bool) -> Result<()> {
    unreachable!("there is no optimized code")
}

/// Replaces `frame`, and all newer ones, with interpreter frames that throw the pending exception again.
pub(crate) fn deoptimize_to_throw(_: &Scope, _: &Frame) {
    unreachable!("there is no optimized code")
}

/// An exception has reached this instruction of a baseline frame.
pub(crate) fn exception_passed(_: MethodRef, _bytecode_index: u32) {}

/// The class has joined the hierarchy, and has no instances yet.
pub(crate) fn class_linked(_: &Scope, _: ClassRef) {}

pub(crate) fn class_initialized(_: &Scope, _: ClassRef) {}

/// A `CallSite` has a new target.
pub fn call_site_changed(_: &Scope, _site: crate::Local<'_>) {}

/// Visits the root slots that the class's code needs.
pub(crate) fn trace_class(_: ClassRef, _visit: &mut dyn FnMut(u32)) {}

pub(crate) fn classes_unloading(_: &World<'_>, _: &[ClassRef]) {}

/// After every collection, with the world still stopped.
pub(crate) fn collected(_: &World<'_>, _is_full: bool) {}
