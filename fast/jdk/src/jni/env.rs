//! A thread's `JNIEnv`, and its local references.

use std::cell::{Cell, RefCell};
use std::ptr;

use vm::{Global, Local, Scope, Thread};

use super::table::{FUNCTIONS, Functions};

/// A `jobject`: null, or the address of a root slot. Local and global references differ only in where that
/// slot is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Object(pub(crate) *mut usize);

impl Object {
    pub const NULL: Self = Self(ptr::null_mut());

    /// A handle of its own, since a weak reference may be cleared at any safepoint.
    ///
    /// # Safety
    /// The reference must be valid.
    #[inline]
    pub unsafe fn get(self, cx: &Scope) -> Option<Local<'_>> {
        // SAFETY: a valid reference's slot is a root.
        unsafe { cx.adopt(*self.0.as_ref()?) }
    }
}

/// Where a frame of local references starts.
#[derive(Clone, Copy, Default)]
struct Frame {
    slots: usize,
    deleted: usize,
}

#[repr(C)]
pub struct Env {
    functions: &'static Functions,
    thread: &'static Thread,
    frame: Cell<Frame>,
    /// The frames that `PushLocalFrame` has covered.
    covered: RefCell<Vec<Frame>>,
    /// Slots to use again, so that a loop that deletes its references needs no more of them.
    deleted: RefCell<Vec<*mut usize>>,
    /// The objects that `MonitorEnter` has locked, which detaching unlocks.
    pub(crate) entered: RefCell<Vec<Global>>,
}

impl Env {
    /// The environment of the current thread, valid until that detaches.
    #[inline]
    pub fn of(thread: &'static Thread) -> &'static Self {
        if thread.environment.get() == 0 {
            Self::create(thread);
        }
        // SAFETY: the field holds a box until `discard`.
        unsafe { &*ptr::with_exposed_provenance(thread.environment.get()) }
    }

    #[cold]
    fn create(thread: &'static Thread) {
        let (frame, covered, deleted, entered) = Default::default();
        let env = Box::new(Self { functions: &FUNCTIONS, thread, frame, covered, deleted, entered });
        thread.environment.set(Box::into_raw(env).expose_provenance());
    }

    /// The objects that a thread has locked with `MonitorEnter`.
    pub fn entered_by<'s>(world: &vm::World<'s>, thread: &Thread) -> Vec<Local<'s>> {
        // SAFETY: the field is null or holds a box, and a thread that has not ended keeps it.
        let env = unsafe { ptr::with_exposed_provenance::<Self>(thread.environment.get()).as_ref() };
        let entered =
            |env: &Self| env.entered.borrow().iter().filter_map(|held| held.get(world.scope())).collect();
        env.map(entered).unwrap_or_default()
    }

    /// # Safety
    /// The thread's environment must not be used afterwards.
    pub unsafe fn discard(thread: &Thread) {
        if let address @ 1.. = thread.environment.take() {
            // SAFETY: `create` boxed it.
            drop(unsafe { Box::<Self>::from_raw(ptr::with_exposed_provenance_mut(address)) });
        }
    }

    #[inline]
    pub fn thread(&self) -> &'static Thread {
        self.thread
    }

    /// A local reference to the object at `address`, or null for 0. The thread must be running.
    pub(crate) fn new_local(&self, address: usize) -> Object {
        if address == 0 {
            return Object::NULL;
        }
        let mut deleted = self.deleted.borrow_mut();
        match (deleted.len() > self.frame.get().deleted).then(|| deleted.pop()).flatten() {
            Some(slot) => {
                // SAFETY: the slot belongs to the current frame.
                unsafe { slot.write(address) };
                Object(slot)
            }
            None => Object(self.thread.native_handles.push(address).as_ptr()),
        }
    }

    /// A native method's argument is left alone: its frame needs it.
    pub(super) fn delete_local(&self, cx: &Scope, object: Object) {
        if let Some(index) = cx.native_handles.index_of(object.0)
            // SAFETY: the slot is in use, and the thread is running.
            && unsafe { object.0.replace(0) } != 0
            && index >= self.frame.get().slots
        {
            self.deleted.borrow_mut().push(object.0);
        }
    }

    /// Runs `body`, which calls C code, and then frees the local references that it made.
    #[inline]
    pub fn with_frame<T>(&self, cx: &Scope, body: impl FnOnce() -> T) -> T {
        let (outer, depth) = (self.open(cx), self.covered.borrow().len());
        let own = self.frame.get();
        let result = body();
        self.covered.borrow_mut().truncate(depth);
        self.close(cx, own, outer);
        result
    }

    /// Runs `call` in the safe state, in which the collector does not wait for this thread.
    ///
    /// # Safety
    /// It must touch objects only through JNI.
    #[inline]
    pub unsafe fn call_out<T>(&self, cx: &Scope, call: impl FnOnce() -> T) -> T {
        struct Vouched<F>(F);
        // SAFETY: the closure stays on this thread; `safely` asks for `Send` only to keep handles out.
        unsafe impl<F> Send for Vouched<F> {}
        let call = Vouched(call);
        cx.safely(move || { call }.0())
    }

    pub(super) fn push_frame(&self, cx: &Scope) {
        let outer = self.open(cx);
        self.covered.borrow_mut().push(outer);
    }

    pub(super) fn pop_frame(&self, cx: &Scope) {
        if let Some(outer) = self.covered.borrow_mut().pop() {
            self.close(cx, self.frame.get(), outer);
        }
    }

    #[inline]
    fn open(&self, cx: &Scope) -> Frame {
        self.frame.replace(Frame { slots: cx.native_handles.len(), deleted: self.deleted.borrow().len() })
    }

    #[inline]
    fn close(&self, cx: &Scope, frame: Frame, outer: Frame) {
        cx.native_handles.truncate(frame.slots);
        self.deleted.borrow_mut().truncate(frame.deleted);
        self.frame.set(outer);
    }
}
