//! `Unsafe`'s loads, stores and atomic updates. Their callers answer for the addresses, as `Unsafe` demands.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicI64, fence};

use vm::handle::address_of;
use vm::object::Primitive;
use vm::{Local, Result, Scope};

use super::{Function, natives};
use crate::export::Unused;

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"getBoolean" => get_boolean,
        b"getByte" => get::<i8>,
        b"getChar" => get::<u16>,
        b"getShort" => get::<i16>,
        b"getInt" => get::<i32>,
        b"getLong" => get::<i64>,
        b"getFloat" => get::<f32>,
        b"getDouble" => get::<f64>,
        b"getReference" => get_reference::<false>,
        b"putBoolean" => put::<bool>,
        b"putByte" => put::<i8>,
        b"putChar" => put::<u16>,
        b"putShort" => put::<i16>,
        b"putInt" => put::<i32>,
        b"putLong" => put::<i64>,
        b"putFloat" => put::<f32>,
        b"putDouble" => put::<f64>,
        b"putReference" => put_reference::<false>,
        b"getBooleanVolatile" => get_volatile::<bool>,
        b"getByteVolatile" => get_volatile::<i8>,
        b"getCharVolatile" => get_volatile::<u16>,
        b"getShortVolatile" => get_volatile::<i16>,
        b"getIntVolatile" => get_volatile::<i32>,
        b"getLongVolatile" => get_volatile::<i64>,
        b"getFloatVolatile" => get_volatile::<f32>,
        b"getDoubleVolatile" => get_volatile::<f64>,
        b"getReferenceVolatile" => get_reference::<true>,
        b"putBooleanVolatile" => put_volatile::<bool>,
        b"putByteVolatile" => put_volatile::<i8>,
        b"putCharVolatile" => put_volatile::<u16>,
        b"putShortVolatile" => put_volatile::<i16>,
        b"putIntVolatile" => put_volatile::<i32>,
        b"putLongVolatile" => put_volatile::<i64>,
        b"putFloatVolatile" => put_volatile::<f32>,
        b"putDoubleVolatile" => put_volatile::<f64>,
        b"putReferenceVolatile" => put_reference::<true>,
        b"compareAndExchangeInt" => exchange::<i32>,
        b"compareAndExchangeLong" => exchange::<i64>,
        b"compareAndExchangeReference" => exchange_reference,
        b"compareAndSetInt" => set::<i32>,
        b"compareAndSetLong" => set::<i64>,
        b"compareAndSetReference" => set_reference,
        b"loadFence" => |_| order_by(Acquire),
        b"storeFence" => |_| order_by(Release),
        b"fullFence" => |_| order_by(SeqCst),
    }
}

/// An offset in an object until the next safepoint, or an absolute address.
#[inline]
pub fn address(base: Option<Local<'_>>, offset: i64) -> usize {
    address_of(base).wrapping_add(offset as usize)
}

const fn order(is_volatile: bool) -> Ordering {
    if is_volatile { SeqCst } else { Relaxed }
}

#[inline]
fn order_by(order: Ordering) -> Result<()> {
    fence(order);
    Ok(())
}

/// Plain accesses need not be aligned.
fn get<T: Primitive>(_: &Scope, _: Unused, base: Option<Local<'_>>, offset: i64) -> Result<T> {
    // SAFETY: see the module. Any bits are a `T`, which is never `bool`.
    Ok(unsafe { (address(base, offset) as *const T).read_unaligned() })
}

fn get_boolean(cx: &Scope, this: Unused, base: Option<Local<'_>>, offset: i64) -> Result<bool> {
    get::<u8>(cx, this, base, offset).map(|byte| byte != 0)
}

fn put<T: Primitive>(_: &Scope, _: Unused, base: Option<Local<'_>>, offset: i64, value: T) -> Result<()> {
    // SAFETY: see the module.
    unsafe { (address(base, offset) as *mut T).write_unaligned(value) };
    Ok(())
}

fn get_volatile<T: Primitive>(_: &Scope, _: Unused, base: Option<Local<'_>>, offset: i64) -> Result<T> {
    // SAFETY: see the module.
    Ok(unsafe { T::load(address(base, offset), SeqCst) })
}

fn put_volatile<T: Primitive>(
    _: &Scope,
    _: Unused,
    base: Option<Local<'_>>,
    offset: i64,
    value: T,
) -> Result<()> {
    // SAFETY: see the module.
    unsafe { value.store(address(base, offset), SeqCst) };
    Ok(())
}

fn get_reference<'s, const VOLATILE: bool>(
    cx: &'s Scope,
    _: Unused,
    base: Local<'s>,
    offset: i64,
) -> Result<Option<Local<'s>>> {
    // SAFETY: see the module.
    Ok(unsafe { base.load_reference(cx, offset as usize, order(VOLATILE)) })
}

fn put_reference<const VOLATILE: bool>(
    _: &Scope,
    _: Unused,
    base: Local<'_>,
    offset: i64,
    value: Option<Local<'_>>,
) -> Result<()> {
    // SAFETY: see the module.
    unsafe { base.store_reference(offset as usize, value, order(VOLATILE)) };
    Ok(())
}

trait Exchangeable: Copy + PartialEq {
    /// Gives the witness.
    ///
    /// # Safety
    /// `address` must be aligned, writable, and hold no reference.
    unsafe fn exchange(address: usize, expected: Self, new: Self) -> Self;
}

macro_rules! exchangeable {
    ($($type:ty: $atomic:ty),*) => {
        $(impl Exchangeable for $type {
            #[inline]
            unsafe fn exchange(address: usize, expected: Self, new: Self) -> Self {
                // SAFETY: the caller's promise.
                let cell = unsafe { <$atomic>::from_ptr(address as *mut Self) };
                cell.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|witness| witness)
            }
        })*
    };
}

exchangeable!(i32: AtomicI32, i64: AtomicI64);

fn exchange<T: Exchangeable>(
    _: &Scope,
    _: Unused,
    base: Option<Local<'_>>,
    offset: i64,
    expected: T,
    new: T,
) -> Result<T> {
    // SAFETY: see the module.
    Ok(unsafe { T::exchange(address(base, offset), expected, new) })
}

fn set<T: Exchangeable>(
    cx: &Scope,
    this: Unused,
    base: Option<Local<'_>>,
    offset: i64,
    expected: T,
    new: T,
) -> Result<bool> {
    exchange(cx, this, base, offset, expected, new).map(|witness| witness == expected)
}

fn exchange_reference<'s>(
    cx: &'s Scope,
    _: Unused,
    base: Local<'s>,
    offset: i64,
    expected: Option<Local<'s>>,
    new: Option<Local<'s>>,
) -> Result<Option<Local<'s>>> {
    // SAFETY: see the module.
    Ok(unsafe { base.exchange_reference(cx, offset as usize, expected, new) })
}

fn set_reference<'s>(
    cx: &'s Scope,
    this: Unused,
    base: Local<'s>,
    offset: i64,
    expected: Option<Local<'s>>,
    new: Option<Local<'s>>,
) -> Result<bool> {
    exchange_reference(cx, this, base, offset, expected, new).map(|witness| witness == expected)
}
