//! The checks of `-Xcheck:gc`, which run before a collection trusts the heap. A failure panics.
//!
//! - Every object has a plausible class, no collector's bits in its header, and lies within its region.
//! - Every root and reference field is null or leads to such an object.
//! - An old field that refers to a young object lies under a dirty card.
//! - A walk from where the card table says meets every old object.

use std::fmt::Arguments;

use abi::class::{ClassHeader, Layout};

use crate::Heap;
use crate::cards::CARD_SIZE;
use crate::object::{Object, Slot, WORD};
use crate::roots::{Strength, ThreadRoots};
use crate::space::{Kind, Region, Space};

/// Checks the roots, the young regions and the old regions that `chosen` picks by their index.
pub fn verify(heap: &Heap, threads: &ThreadRoots, all_roots: bool, chosen: impl Fn(usize) -> bool) {
    let space = &heap.space;
    let check_root = |place: &'static str| {
        move |object| {
            check_target(space, object, format_args!("{place}"));
            object
        }
    };
    threads.update(check_root("a frame or handle"));
    for strength in [Strength::Strong, Strength::Weak, Strength::Owned] {
        if all_roots {
            heap.roots.update(strength, check_root("a root slot"));
        } else {
            heap.roots.update_recent(strength, check_root("a root slot"), |_| true);
        }
    }
    for (index, region) in space.used_regions().into_iter().enumerate() {
        if space.kind(region).is_young() || chosen(index) {
            check_region(space, region);
        }
    }
}

#[cold]
fn fail(problem: Arguments) -> ! {
    panic!("heap verification failed: {problem}")
}

/// What is wrong with the supposed object, if anything.
#[inline]
fn defect(space: &Space, object: Object) -> Option<&'static str> {
    let region = Region::of(object.address());
    if !space.range().contains(&object.address()) || !object.address().is_multiple_of(WORD) {
        return Some("is no address of the heap");
    }
    let top = space.contents(region).end;
    if space.kind(region) == Kind::FREE || object.address() >= top {
        return Some("lies in free memory");
    }
    let class_word = object.header().class_word() as usize;
    if !class_word.is_multiple_of(WORD) || !os::low::extent().contains(&class_word) {
        return Some("has no class word");
    }
    // SAFETY: low memory is readable, and the byte is checked before it is taken for a `Layout`.
    let layout = unsafe { *((class_word + std::mem::offset_of!(ClassHeader, layout)) as *const u8) };
    if layout > Layout::PrimitiveArray as u8 {
        return Some("has a class word that leads to no class");
    }
    let size = object.size(object.class());
    (size == 0 || !size.is_multiple_of(WORD) || object.address() + size > top)
        .then_some("has an impossible size")
}

#[inline]
fn check_target(space: &Space, target: Object, holder: Arguments) {
    if let Some(defect) = defect(space, target) {
        fail(format_args!("{holder} refers to {:#x}, which {defect}", target.address()));
    }
}

fn check_region(space: &Space, region: Region) {
    let kinds = space.kinds();
    let is_old = space.kind(region) == Kind::OLD;
    for object in space.objects(region) {
        let (address, class) = (object.address(), object.header().class_word());
        if let Some(defect) = defect(space, object) {
            fail(format_args!("the object at {address:#x} (class word {class:#x}) {defect}"));
        }
        let card = address.next_multiple_of(CARD_SIZE);
        if is_old
            && !space.info(region).is_large()
            && card < address + object.size(object.class())
            && space.cards.walk_start(card) != address
        {
            fail(format_args!("the card at {card:#x} does not lead to the object at {address:#x}"));
        }
        object.visit(object.class(), &mut |slot: Slot| {
            let (target, offset) = (slot.load(), slot.address() - address);
            if target.is_null() {
                return;
            }
            let holder = format_args!("offset {offset} of {address:#x} (class word {class:#x})");
            check_target(space, target, holder);
            if is_old && kinds.of(target).is_young() && !space.cards.is_dirty(slot.address()) {
                fail(format_args!("{holder} refers to a young object, but its card is clean"));
            }
        });
    }
}
