//! Threads: attachment, states, safepoints and blocking.

mod activity;
mod blocking;
mod handshake;
mod registry;
mod safepoint;
mod stack;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use abi::thread::ThreadHeader;
pub use activity::{Waits, measure_waits};
pub(crate) use blocking::Event;
pub use blocking::Status;
use parking_lot::Mutex;
pub use registry::Threads;
pub use safepoint::World;
pub use stack::native_stack_size;

use crate::continuation::Carrier;
use crate::handle::{HandleStack, address_of};
use crate::{Global, Local, Scope, jit, vm};

/// A thread that is attached to the VM.
///
/// It is *running* in Java code and in a [`Scope`], and then polls for safepoints. Otherwise it is *safe*
/// and touches no object. Its cells belong to itself while it runs, and else to whoever stops the world.
#[repr(C)]
pub struct Thread {
    header: ThreadHeader,
    /// Not 0, and unique among attached threads. The platform thread owns monitors under it.
    id: u32,
    /// The bits of [`handshake`].
    state: AtomicU32,
    in_downcall: AtomicU32,
    stack: stack::Limits,
    pub(crate) newest_scope: Cell<*const Scope>,
    pub(crate) pending_exception: Cell<usize>,
    /// Local references of JNI code, which the JNI layer pushes and pops.
    pub native_handles: HandleStack,
    /// For the JNI layer: the thread's `JNIEnv`.
    pub environment: Cell<usize>,
    /// The exit frames of runtime calls that are about to throw. Their callers' operand stacks are dead.
    pub(crate) throwing_exits: RefCell<Vec<usize>>,
    /// The loaders and names of the classes whose supertypes this thread is loading.
    pub(crate) defining: RefCell<Vec<(u32, Box<[u8]>)>>,
    hash_seed: Cell<u32>,
    activity: activity::Activity,
    /// From `Thread.stop`, to be thrown at the next poll.
    asynchronous_exception: Mutex<Option<Global>>,
    /// The permit of `Unsafe.park`.
    permit: Event,
    /// Ends a `wait` or `sleep`, which then checks why.
    pub(crate) wake: Event,
    pub jit: jit::ThreadState,
    pub(crate) carrier: Carrier,
}

// SAFETY: other threads use only the atomics and locks, or the cells while the thread is stopped.
unsafe impl Sync for Thread {}
// SAFETY: as above; dropping a detached thread frees only plain memory.
unsafe impl Send for Thread {}

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

impl Thread {
    /// Attaches the current native thread, in the safe state and without a `java.lang.Thread`.
    /// The result is valid until [`detach`](Self::detach).
    pub fn attach() -> &'static Self {
        assert!(Self::current().is_none(), "the thread is not attached yet");
        let stack = stack::Limits::of_current_thread();
        let thread = vm().threads.add(|id| {
            let header = ThreadHeader::default();
            header.stack_limit.store(stack.java, Ordering::Relaxed);
            header.lock_word.set(id << abi::object::lock::OWNER_SHIFT);
            Self {
                header,
                id,
                state: AtomicU32::new(handshake::SAFE),
                in_downcall: AtomicU32::new(0),
                stack,
                newest_scope: Cell::new(std::ptr::null()),
                pending_exception: Cell::new(0),
                native_handles: HandleStack::default(),
                environment: Cell::new(0),
                throwing_exits: RefCell::default(),
                defining: RefCell::default(),
                activity: activity::Activity::of_current_thread(),
                hash_seed: Cell::new(vm().threads.next_hash_seed()),
                asynchronous_exception: Mutex::new(None),
                permit: Event::default(),
                wake: Event::default(),
                jit: jit::ThreadState::default(),
                carrier: Carrier::default(),
            }
        });
        // SAFETY: the registry holds the thread until it detaches.
        let thread = unsafe { &*Arc::as_ptr(&thread) };
        CURRENT.set(Some(thread));
        thread
    }

    /// Detaches the current thread, which is safe and has no Java frames.
    ///
    /// # Safety
    /// No `&'static Thread` of it may be used afterwards.
    pub unsafe fn detach() {
        let thread = Self::current().expect("the thread is attached");
        thread.run(|cx| {
            cx.retire_buffer();
            cx.set_object(None);
            cx.pending_exception.set(0);
            cx.native_handles.truncate(0);
        });
        thread.stack.give_back();
        CURRENT.set(None);
        vm().threads.remove(thread);
    }

    #[inline]
    pub fn current() -> Option<&'static Self> {
        CURRENT.get()
    }

    /// The thread of a header that generated code passed.
    #[inline]
    pub(crate) fn of(header: &ThreadHeader) -> &'static Self {
        // SAFETY: generated code only ever has the header of the current, attached thread.
        unsafe { &*(std::ptr::from_ref(header).expose_provenance() as *const Self) }
    }

    /// A reference that stays valid after the thread has detached.
    pub fn share(&self) -> Arc<Self> {
        // SAFETY: every thread is made in an `Arc`, which is alive while `self` is.
        unsafe {
            Arc::increment_strong_count(self);
            Arc::from_raw(self)
        }
    }

    #[inline]
    pub fn header(&self) -> &ThreadHeader {
        &self.header
    }

    #[inline]
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The id under which the running Java thread owns monitors.
    #[inline]
    pub fn owner_id(&self) -> u32 {
        self.header.lock_word.get() >> abi::object::lock::OWNER_SHIFT
    }

    /// Whether its newest frames are a virtual thread's.
    #[inline]
    pub fn is_carrying(&self) -> bool {
        self.owner_id() != self.id
    }

    /// The virtual thread that a stopped thread [is carrying](Self::is_carrying).
    pub fn passenger<'s>(&self, cx: &'s Scope) -> Option<Local<'s>> {
        // SAFETY: the field is a root, and the collector cannot run while `cx` does.
        self.is_carrying().then(|| unsafe { cx.adopt(self.header.object.get()) })?
    }

    /// The platform thread's `java.lang.Thread`, for the current thread or a stopped one.
    #[inline]
    pub fn object<'s>(&self, cx: &'s Scope) -> Option<Local<'s>> {
        // SAFETY: the field is a root, and the collector cannot run while `cx` does.
        unsafe { cx.adopt(self.header.carrier.get()) }
    }

    /// The next of this thread's pseudo-random identity hashes: 30 bits, not 0.
    /// For one thread only: starts a fixed sequence of identity hashes. Its seed is even, unlike the others.
    pub fn reseed_hashes(&self) {
        self.hash_seed.set(0x2545_f490);
    }

    pub(crate) fn next_hash(&self) -> u32 {
        let mut seed = self.hash_seed.get();
        seed ^= seed << 13;
        seed ^= seed >> 17;
        seed ^= seed << 5;
        self.hash_seed.set(seed);
        (seed >> abi::object::lock::TAG_BITS).max(1)
    }

    /// Visits the roots of a stopped thread that are not in its frames.
    pub(crate) fn visit_handles(&self, visit: &mut dyn FnMut(*mut usize)) {
        visit(self.header.object.as_ptr());
        visit(self.header.carrier.as_ptr());
        visit(self.header.scoped_values.as_ptr());
        visit(self.pending_exception.as_ptr());
        self.native_handles.visit(visit);
        Scope::visit_all(self, visit);
    }
}

impl Scope {
    /// Sets this thread's `java.lang.Thread`.
    pub fn set_object(&self, object: Option<Local<'_>>) {
        self.header.object.set(address_of(object));
        self.header.carrier.set(address_of(object));
    }

    /// `Thread.currentThread`, which may be a virtual thread.
    #[inline]
    pub fn current_thread(&self) -> Option<Local<'_>> {
        // SAFETY: the field is a root.
        unsafe { self.adopt(self.header.object.get()) }
    }
}
