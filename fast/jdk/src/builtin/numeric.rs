//! Natives that only compute: checksums, and the functions of `StrictMath`.

use std::ffi::c_void;

use classfile::mutf8;
use vm::{Local, MethodRef, Native, Result, Scope};

use super::{Function, natives};
use crate::boot::launch;
use crate::substitutes::{PIECE, Span};

/// A function of `StrictMath`. libjava's own are used, but called bare, since they never look at the VM.
pub fn strict_math(method: MethodRef) -> Option<Native> {
    type Unary = extern "C" fn(env: usize, class: usize, f64) -> f64;
    type Binary = extern "C" fn(env: usize, class: usize, f64, f64) -> f64;
    // These are the same algorithms as libjava's, but leave their square roots to the processor.
    let own = natives! { method.name();
        b"asin" => |_, sine: f64| Ok(libm::asin(sine)),
        b"acos" => |_, cosine: f64| Ok(libm::acos(cosine)),
    };
    if let Some(own) = own {
        return Some(Native::new(own));
    }
    let name = format!("Java_java_lang_StrictMath_{}", mutf8::to_string(method.name()));
    let address = launch().libjava.find(&crate::c::string(name))?.as_ptr();
    Some(match method.descriptor() {
        b"(D)D" => {
            // SAFETY: JNI gives a function of this descriptor this type.
            let function = unsafe { std::mem::transmute::<*mut c_void, Unary>(address) };
            Native::new(move |_, arguments| Ok(function(0, 0, f64::from_bits(arguments.bits(0))).into()))
        }
        b"(DD)D" => {
            // SAFETY: as above.
            let function = unsafe { std::mem::transmute::<*mut c_void, Binary>(address) };
            Native::new(move |_, arguments| {
                Ok(function(0, 0, f64::from_bits(arguments.bits(0)), f64::from_bits(arguments.bits(2)))
                    .into())
            })
        }
        _ => return None,
    })
}

pub trait Checksum {
    fn update(sum: u32, bytes: &[u8]) -> u32;
}

pub enum Crc32 {}

impl Checksum for Crc32 {
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(sum);
        hasher.update(bytes);
        hasher.finalize()
    }
}

pub enum Adler32 {}

impl Checksum for Adler32 {
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        let mut hasher = simd_adler32::Adler32::from_checksum(sum);
        hasher.write(bytes);
        hasher.finish()
    }
}

pub fn checksum<C: Checksum>(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"update" => |_, sum: i32, byte: i32| Ok(C::update(sum as u32, &[byte as u8]) as i32),
        b"updateBytes" | b"updateBytes0" => update_from_array::<C>,
        b"updateByteBuffer" | b"updateByteBuffer0" => update_from_memory::<C>,
    }
}

fn update_from_array<C: Checksum>(
    cx: &Scope,
    sum: i32,
    array: Local<'_>,
    start: i32,
    length: i32,
) -> Result<i32> {
    let bytes = Span::of(Some(array)).and_then(|bytes| bytes.part(start as usize, length as usize));
    Ok(bytes.expect("the library has checked the range").sum(cx, sum as u32, C::update) as i32)
}

fn update_from_memory<C: Checksum>(
    cx: &Scope,
    sum: i32,
    address: i64,
    start: i32,
    length: i32,
) -> Result<i32> {
    sum_memory(cx, sum as u32, address + i64::from(start), length as usize, C::update).map(|sum| sum as i32)
}

/// Goes on with a checksum, over a part of a direct buffer.
pub fn sum_memory(
    cx: &Scope,
    sum: u32,
    address: i64,
    length: usize,
    update: fn(u32, &[u8]) -> u32,
) -> Result<u32> {
    let start = super::memory::block(cx, None, address, length as i64)?;
    // SAFETY: the library passes a part of a buffer that it keeps, which is not at null.
    let bytes = unsafe { std::slice::from_raw_parts(start, length) };
    Ok(bytes.chunks(PIECE).fold(sum, |sum, piece| {
        cx.yield_to_safepoint();
        update(sum, piece)
    }))
}
