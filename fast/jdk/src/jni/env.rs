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
    /// The exit frame of the call of C that it belongs to.
    call: usize,
    is_pushed: bool,
}

#[repr(C)]
pub struct Env {
    functions: &'static Functions,
    thread: &'static Thread,
    frame: Cell<Frame>,
    /// The frames below it. A call of C through a stub has none until it needs one.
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
    /// The thread must be the current one and running, and its environment must not be used afterwards.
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
        self.begin_call();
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
    pub fn with_frame<T>(&self, _: &Scope, body: impl FnOnce() -> T) -> T {
        let depth = self.covered.borrow().len();
        self.open(false);
        let result = body();
        while self.covered.borrow().len() > depth {
            self.close();
        }
        result
    }

    #[inline]
    fn current_call(&self) -> usize {
        self.thread.header().exit_frame.get()
    }

    #[inline]
    fn begin_call(&self) {
        if self.frame.get().call != self.current_call() {
            self.open(false);
        }
    }

    /// Frees what the call that a stub is making has left.
    pub fn end_call(&self) {
        while self.frame.get().call == self.current_call() {
            self.close();
        }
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

    pub(super) fn push_frame(&self) {
        self.begin_call();
        self.open(true);
    }

    pub(super) fn pop_frame(&self) {
        let Frame { call, is_pushed, .. } = self.frame.get();
        if is_pushed && call == self.current_call() {
            self.close();
        }
    }

    #[inline]
    fn open(&self, is_pushed: bool) {
        let (slots, deleted) = (self.thread.native_handles.len(), self.deleted.borrow().len());
        let outer = self.switch_to(Frame { slots, deleted, call: self.current_call(), is_pushed });
        self.covered.borrow_mut().push(outer);
    }

    #[inline]
    fn close(&self) {
        let frame = self.switch_to(self.covered.borrow_mut().pop().unwrap_or_default());
        self.thread.native_handles.truncate(frame.slots);
        self.deleted.borrow_mut().truncate(frame.deleted);
    }

    /// Gives the frame that was current.
    #[inline]
    fn switch_to(&self, frame: Frame) -> Frame {
        self.thread.header().local_references.set(frame.call);
        self.frame.replace(frame)
    }
}
