//! The side table of inflated monitors.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use abi::object::lock::{HASHED, TAG_BITS};
use parking_lot::Mutex;

use super::Monitor;
use crate::thread::World;
use crate::{Global, Local};

/// Chunk `n` holds `FIRST_CHUNK << n` monitors, so they never move and a look-up takes no lock.
const FIRST_CHUNK: u32 = 64;

#[derive(Default)]
pub(crate) struct Monitors {
    chunks: [OnceLock<Box<[Monitor]>>; 25],
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    attached: Vec<(u32, Global)>,
    free: Vec<u32>,
}

impl Monitors {
    #[inline]
    pub(super) fn get(&self, index: u32) -> &Monitor {
        let number = (index / FIRST_CHUNK + 1).ilog2();
        let size = FIRST_CHUNK << number;
        let chunk =
            self.chunks[number as usize].get_or_init(|| (0..size).map(|_| Monitor::default()).collect());
        &chunk[(index + FIRST_CHUNK - size) as usize]
    }

    /// Offers `install` an unused monitor, which becomes the object's if it answers yes.
    pub(super) fn attach(&self, object: Local<'_>, install: impl FnOnce(u32, &Monitor) -> bool) {
        let mut book = self.book.lock();
        let index = book.free.pop().unwrap_or(book.attached.len() as u32);
        if install(index, self.get(index)) {
            book.attached.push((index, Global::weak(object)));
        } else {
            book.free.push(index);
        }
    }

    /// Takes back the monitors that are idle or whose objects have died.
    pub(crate) fn deflate(&self, world: &World<'_>) {
        let Book { attached, free } = &mut *self.book.lock();
        attached.retain(|(index, object)| {
            let in_use = world.scope().nested(|cx| match (object.get(cx), self.get(*index).idle_hash()) {
                (Some(object), Some(hash)) => {
                    object.lock_word(|word| {
                        word.store(if hash == 0 { 0 } else { hash << TAG_BITS | HASHED }, Relaxed)
                    });
                    false
                }
                (object, _) => object.is_some(),
            });
            free.extend((!in_use).then_some(*index));
            in_use
        });
    }
}
