//! `Unsafe`'s blocks of memory, and closing their scopes. Callers answer for the addresses.

use std::ptr;

use vm::{Local, Result, Scope};

use super::unsafe_access::address;
use super::{Function, natives, nothing};
use crate::export::Unused;

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"allocateMemory0" => allocate,
        b"reallocateMemory0" => reallocate,
        b"freeMemory0" => free,
        b"setMemory0" => fill,
        b"copyMemory0" => copy,
        b"copySwapMemory0" => copy_swapping,
    }
}

pub fn find_scoped(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"registerNatives" => nothing,
        b"closeScope0" => close_scope,
    }
}

fn allocate(cx: &Scope, this: Unused, size: i64) -> Result<i64> {
    reallocate(cx, this, 0, size)
}

/// The library throws if this gives 0.
fn reallocate(_: &Scope, _: Unused, block: i64, size: i64) -> Result<i64> {
    // SAFETY: see the module.
    Ok(unsafe { os::allocator::reallocate(block as *mut _, size as usize) } as i64)
}

fn free(_: &Scope, _: Unused, block: i64) -> Result<()> {
    // SAFETY: see the module.
    unsafe { os::allocator::free(block as *mut _) };
    Ok(())
}

/// Where a block is until the next safepoint. Throws if it ends in a mapped file's missing tail, rather than
/// have every word of that fault in turn.
pub fn block(cx: &Scope, base: Option<Local<'_>>, offset: i64, size: i64) -> Result<*mut u8> {
    let start = address(base, offset) as *mut u8;
    if base.is_none() && size > 0 {
        // SAFETY: see the module.
        unsafe { start.add(size as usize - 1).read_volatile() };
        cx.check_accesses()?;
    }
    Ok(start)
}

fn fill(cx: &Scope, _: Unused, base: Option<Local<'_>>, offset: i64, size: i64, value: i8) -> Result<()> {
    // SAFETY: see the module.
    unsafe { ptr::write_bytes(block(cx, base, offset, size)?, value as u8, size as usize) };
    Ok(())
}

fn copy(
    cx: &Scope,
    _: Unused,
    source: Option<Local<'_>>,
    from: i64,
    target: Option<Local<'_>>,
    to: i64,
    size: i64,
) -> Result<()> {
    // SAFETY: see the module.
    unsafe { ptr::copy(block(cx, source, from, size)?, block(cx, target, to, size)?, size as usize) };
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "the Java method's")]
fn copy_swapping(
    cx: &Scope,
    this: Unused,
    source: Option<Local<'_>>,
    from: i64,
    target: Option<Local<'_>>,
    to: i64,
    size: i64,
    element_size: i64,
) -> Result<()> {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|element| element.reverse());
    }
    copy(cx, this, source, from, target, to, size)?;
    // SAFETY: see the module.
    let bytes = unsafe { std::slice::from_raw_parts_mut(address(target, to) as *mut u8, size as usize) };
    match element_size {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        _ => swap::<8>(bytes),
    }
    Ok(())
}

/// The session is already marked as closing, so an access that starts now fails. HotSpot fails those under way
/// too, or on JDK 21 the closing; here they finish first. JDK 25 takes no result.
fn close_scope(cx: &Scope, _: Unused, session: Local<'_>) -> Result<bool> {
    cx.end_accesses(session);
    Ok(true)
}
