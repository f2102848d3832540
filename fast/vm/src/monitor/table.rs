//! The inflated monitors, which lie in low memory so that a lock word can hold their addresses.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use abi::object::lock::{HASHED, TAG_BITS};
use os::low::Arena;
use parking_lot::Mutex;

use super::Monitor;
use super::unmounting::Unblocked;
use crate::thread::World;
use crate::{Global, Local, Scope, Vm};

/// So many monitors may be attached, beyond twice those in use, before they are taken back without waiting
/// for a collection.
const SPARE: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Monitors {
    book: Mutex<Book>,
    is_crowded: AtomicBool,
    pub(super) unblocked: Unblocked,
}

#[derive(Default)]
struct Book {
    attached: Vec<(&'static Monitor, Global)>,
    free: Vec<&'static Monitor>,
    /// How many the last deflation has left attached.
    in_use: usize,
}

fn new_monitor() -> &'static Monitor {
    static MEMORY: Arena = Arena::new();
    let address = MEMORY.allocate(size_of::<Monitor>(), align_of::<Monitor>());
    let monitor =
        address.unwrap_or_else(|| Vm::abort("There is no room left for monitors")) as usize as *mut Monitor;
    // SAFETY: the memory is new, aligned and never freed.
    unsafe {
        monitor.write(Monitor::default());
        &*monitor
    }
}

impl Monitors {
    /// Offers `install` an unused monitor, which becomes the object's if it answers yes.
    pub(super) fn attach(&self, object: Local<'_>, install: impl FnOnce(&Monitor) -> bool) {
        let mut book = self.book.lock();
        let monitor = book.free.pop().unwrap_or_else(new_monitor);
        if install(monitor) {
            book.attached.push((monitor, Global::weak(object)));
            self.is_crowded.store(book.attached.len() > 2 * book.in_use + SPARE, Relaxed);
        } else {
            book.free.push(monitor);
        }
    }

    /// Bounds the monitors of a program that locks many hashed objects and allocates little.
    pub(super) fn make_room(&self, cx: &Scope) {
        if self.is_crowded.load(Relaxed) {
            cx.try_stop_the_world(|world| self.deflate(world));
        }
    }

    /// Takes back the monitors that are idle or whose objects have died.
    pub(crate) fn deflate(&self, world: &World<'_>) {
        let Book { attached, free, in_use } = &mut *self.book.lock();
        attached.retain(|&(monitor, ref object)| {
            let is_needed = world.scope().nested(|cx| match (object.get(cx), monitor.idle_hash()) {
                (Some(object), Some(hash)) => {
                    object.lock_word(|word| {
                        word.store(if hash == 0 { 0 } else { hash << TAG_BITS | HASHED }, Relaxed)
                    });
                    false
                }
                (object, _) => object.is_some(),
            });
            free.extend((!is_needed).then_some(monitor));
            is_needed
        });
        *in_use = attached.len();
        self.is_crowded.store(false, Relaxed);
    }
}
