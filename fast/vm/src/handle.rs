//! How Rust code holds objects. The collector updates handles; a bare address is never exposed safely.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::ptr::{self, NonNull};

use heap::{RootSlot, Strength};

use crate::{Thread, Vm, vm};

/// A non-null object, held in a slot that the collector knows. It is laid out as a JNI `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Local<'s>(&'s Cell<usize>);

impl<'s> Local<'s> {
    /// Borrows a slot of a frame, a [`HandleStack`] or a strong root. Null, or a null slot, gives `None`.
    ///
    /// # Safety
    /// For all of `'s` the slot must stay a root that holds the same object, and the thread must be running
    /// whenever the result is used.
    #[inline]
    pub unsafe fn from_slot(slot: *mut usize) -> Option<Self> {
        // SAFETY: the caller vouches for the slot, and `Cell<usize>` is laid out as `usize`.
        unsafe { slot.cast::<Cell<usize>>().as_ref() }.filter(|slot| slot.get() != 0).map(Self)
    }

    #[inline]
    pub fn slot(self) -> *mut usize {
        self.0.as_ptr()
    }

    /// Where the object is until the next safepoint. Using the number takes `unsafe` code.
    #[inline]
    pub fn address(self) -> usize {
        self.0.get()
    }
}

/// The address of an object or null, until the next safepoint.
#[inline]
pub fn address_of(object: Option<Local<'_>>) -> usize {
    object.map_or(0, Local::address)
}

impl PartialEq for Local<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Local<'_> {}

impl fmt::Debug for Local<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:#x}", self.class(), self.address())
    }
}

/// A stack of slots that never move.
#[derive(Debug, Default)]
pub struct HandleStack {
    /// Each is twice as long as the one before, so that finding a slot's position is quick.
    chunks: RefCell<Vec<Box<[Cell<usize>]>>>,
    length: Cell<usize>,
}

impl HandleStack {
    const FIRST_CHUNK: usize = 64;

    /// The position of a chunk's first slot.
    const fn start_of(chunk: usize) -> usize {
        (Self::FIRST_CHUNK << chunk) - Self::FIRST_CHUNK
    }

    pub fn push(&self, address: usize) -> NonNull<usize> {
        let index = self.length.replace(self.length.get() + 1);
        let (mut chunks, number) =
            (self.chunks.borrow_mut(), (index / Self::FIRST_CHUNK + 1).ilog2() as usize);
        if number == chunks.len() {
            chunks.push(vec![Cell::new(0); Self::FIRST_CHUNK << number].into());
        }
        let slot = &chunks[number][index - Self::start_of(number)];
        slot.set(address);
        NonNull::from(slot).cast()
    }

    pub fn len(&self) -> usize {
        self.length.get()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn truncate(&self, length: usize) {
        self.length.set(length.min(self.len()));
    }

    /// The position of a slot that is in use.
    pub fn index_of(&self, slot: *mut usize) -> Option<usize> {
        let chunks = self.chunks.borrow();
        let index = chunks.iter().enumerate().find_map(|(number, chunk)| {
            let offset = slot.addr().checked_sub(chunk.as_ptr().addr())? / size_of::<usize>();
            (offset < chunk.len()).then_some(Self::start_of(number) + offset)
        })?;
        (index < self.len()).then_some(index)
    }

    pub(crate) fn visit(&self, visit: &mut dyn FnMut(*mut usize)) {
        let chunks = self.chunks.borrow();
        chunks.iter().flat_map(|chunk| chunk.iter()).take(self.len()).for_each(|slot| visit(slot.as_ptr()));
    }
}

/// Proof that the current thread is running in the VM, and the owner of some [`Local`]s.
pub struct Scope {
    thread: &'static Thread,
    outer: *const Scope,
    used: Cell<usize>,
    /// Every native call opens a scope, so opening one writes as little as it can.
    slots: [Cell<MaybeUninit<usize>>; 8],
    overflow: ManuallyDrop<OnceCell<Box<HandleStack>>>,
}

impl Deref for Scope {
    type Target = Thread;

    #[inline]
    fn deref(&self) -> &Thread {
        self.thread
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        self.thread.newest_scope.set(self.outer);
        if let Some(overflow) = self.overflow.take() {
            std::hint::cold_path();
            drop(overflow);
        }
    }
}

impl Scope {
    /// # Safety
    /// `thread` must be the current thread, and running.
    #[inline]
    pub unsafe fn open<T>(thread: &'static Thread, body: impl FnOnce(&Scope) -> T) -> T {
        let scope = Self {
            thread,
            outer: thread.newest_scope.get(),
            used: Cell::new(0),
            slots: [const { Cell::new(MaybeUninit::uninit()) }; _],
            overflow: ManuallyDrop::new(OnceCell::new()),
        };
        thread.newest_scope.set(ptr::from_ref(&scope));
        body(&scope)
    }

    #[inline]
    pub fn thread(&self) -> &'static Thread {
        self.thread
    }

    /// Runs `body` with a scope whose handles are released afterwards, as a loop should.
    #[inline]
    pub fn nested<T>(&self, body: impl FnOnce(&Scope) -> T) -> T {
        // SAFETY: a scope exists only on its own running thread.
        unsafe { Self::open(self.thread, body) }
    }

    /// Another handle, of this scope, to the same object.
    #[inline]
    pub fn keep(&self, object: Local<'_>) -> Local<'_> {
        self.hold(object.address())
    }

    /// # Safety
    /// `address` must be 0 or where an object is now.
    #[inline]
    pub unsafe fn adopt(&self, address: usize) -> Option<Local<'_>> {
        (address != 0).then(|| self.hold(address))
    }

    #[inline]
    pub(crate) fn hold(&self, address: usize) -> Local<'_> {
        match self.slots.get(self.used.get()) {
            Some(slot) => {
                self.used.set(self.used.get() + 1);
                slot.set(MaybeUninit::new(address));
                // SAFETY: the slot is initialized now, and is never handed out again.
                Local(unsafe { &*ptr::from_ref(slot).cast() })
            }
            None => self.hold_in_overflow(address),
        }
    }

    #[cold]
    fn hold_in_overflow(&self, address: usize) -> Local<'_> {
        // SAFETY: the overflow stack is never truncated, and lives as long as `self`.
        Local(unsafe { self.overflow.get_or_init(Box::default).push(address).cast().as_ref() })
    }

    /// Visits the handles of all scopes of a stopped thread.
    pub(crate) fn visit_all(thread: &Thread, visit: &mut dyn FnMut(*mut usize)) {
        let mut next = thread.newest_scope.get();
        // SAFETY: a scope unlinks itself before its frame ends.
        while let Some(scope) = unsafe { next.as_ref() } {
            scope.slots[..scope.used.get()].iter().for_each(|slot| visit(slot.as_ptr().cast()));
            scope.overflow.get().into_iter().for_each(|overflow| overflow.visit(visit));
            next = scope.outer;
        }
    }
}

/// An object or null, held apart from any thread.
#[derive(Debug)]
pub struct Global(RootSlot);

impl Global {
    pub fn new(strength: Strength, object: Option<Local<'_>>) -> Self {
        let slot = vm().heap.root(strength, address_of(object));
        Self(slot.unwrap_or_else(|| Vm::abort("There is no room left for the VM's references to objects")))
    }

    pub fn strong(object: Local<'_>) -> Self {
        Self::new(Strength::Strong, Some(object))
    }

    /// Null once nothing else, finalization included, reaches the object.
    pub fn weak(object: Local<'_>) -> Self {
        Self::new(Strength::Weak, Some(object))
    }

    #[inline]
    pub fn get<'s>(&self, cx: &'s Scope) -> Option<Local<'s>> {
        // SAFETY: the collector keeps the slot current, and cannot run while `cx` does.
        unsafe { cx.adopt(self.0.get()) }
    }

    pub fn set(&self, object: Option<Local<'_>>) {
        self.0.set(address_of(object));
    }

    pub fn is_null(&self) -> bool {
        self.0.get() == 0
    }

    pub fn holds(&self, object: Local<'_>) -> bool {
        self.0.get() == object.address()
    }

    /// The slot's address in low memory, for generated code.
    pub fn slot(&self) -> u32 {
        self.0.address()
    }
}
