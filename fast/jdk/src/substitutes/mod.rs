//! Rust code for methods of the class library that have bytecode: see [`vm::Substitute`].
//!
//! Each declines the arguments for which the bytecode would throw, so exceptions stay the library's own.

mod aes;
mod base64;
mod big_integer;
mod digests;
mod ghash;
mod math;
mod md5;
mod span;
mod text;

pub use span::{PIECE, Span};
use vm::{Arguments, Local, Method, Substitute};

/// A method's name and descriptor.
type Signature<'a> = (&'a [u8], &'a [u8]);

pub fn find(method: &Method) -> Option<Substitute> {
    let find: fn(Signature<'_>) -> Option<Substitute> = match method.class().name() {
        b"java/lang/Math" => math::find,
        b"java/lang/StrictMath" => math::find_strict,
        b"java/lang/StringLatin1" => text::find_latin1,
        b"java/lang/StringUTF16" => text::find_utf16,
        b"java/lang/StringCoding" | b"sun/nio/cs/ISO_8859_1$Encoder" => text::find_coding,
        b"java/util/Arrays" | b"jdk/internal/util/ArraysSupport" => text::find_arrays,
        b"java/math/BigInteger" => big_integer::find,
        b"java/util/Base64$Encoder" | b"java/util/Base64$Decoder" => base64::find,
        b"java/util/zip/CRC32C" => digests::find_crc32c,
        b"com/sun/crypto/provider/GHASH" => ghash::find,
        b"sun/security/provider/DigestBase"
        | b"sun/security/provider/MD5"
        | b"sun/security/provider/SHA"
        | b"sun/security/provider/SHA2"
        | b"sun/security/provider/SHA5" => digests::find,
        b"com/sun/crypto/provider/AESCrypt"
        | b"com/sun/crypto/provider/ElectronicCodeBook"
        | b"com/sun/crypto/provider/CipherBlockChaining"
        | b"com/sun/crypto/provider/CounterMode" => aes::find,
        _ => return None,
    };
    find((method.name(), method.descriptor()))
}

/// The substitute that goes with a signature. Each takes a scope and then the method's arguments, the receiver
/// first, and gives an `Option` of its result. A null for a reference is declined.
macro_rules! substitutes {
    ($signature:expr; $($name:pat, $descriptor:pat => |$cx:pat_param $(, $parameter:ident: $type:ty)*| $body:expr;)*) => {
        match $signature {
            $(($name, $descriptor) => {
                let substitute: vm::Substitute = |$cx, arguments| {
                    let next = &mut 0;
                    // SAFETY: the parameters are those of the descriptor.
                    $(let $parameter: $type = unsafe { $crate::substitutes::take(arguments, next) }?;)*
                    Option::map($body, vm::Value::from)
                };
                Some(substitute)
            })*
            _ => None,
        }
    };
}
use substitutes;

trait Parameter<'s>: Sized {
    const SLOTS: usize = 1;

    /// # Safety
    /// The argument in this local must be of the Java type that this type stands for.
    unsafe fn take(arguments: Arguments<'s>, local: usize) -> Option<Self>;
}

#[inline(always)]
unsafe fn take<'s, P: Parameter<'s>>(arguments: Arguments<'s>, next: &mut usize) -> Option<P> {
    // SAFETY: the caller's promise.
    unsafe { P::take(arguments, std::mem::replace(next, *next + P::SLOTS)) }
}

macro_rules! primitives {
    ($($type:ty, $slots:literal, |$bits:ident| $convert:expr;)*) => {
        $(impl Parameter<'_> for $type {
            const SLOTS: usize = $slots;

            #[inline(always)]
            unsafe fn take(arguments: Arguments<'_>, local: usize) -> Option<Self> {
                let $bits = arguments.bits(local);
                $convert
            }
        })*
    };
}

// A `usize` is an int that is not negative.
primitives! {
    crate::export::Unused, 1, |_bits| Some(crate::export::Unused);
    bool, 1, |bits| Some(bits as u8 != 0);
    i32, 1, |bits| Some(bits as i32);
    usize, 1, |bits| usize::try_from(bits as i32).ok();
    i64, 2, |bits| Some(bits as i64);
    f32, 1, |bits| Some(f32::from_bits(bits as u32));
    f64, 2, |bits| Some(f64::from_bits(bits));
}

impl<'s> Parameter<'s> for Local<'s> {
    #[inline(always)]
    unsafe fn take(arguments: Arguments<'s>, local: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { arguments.reference(local) }
    }
}

impl<'s, T: Copy> Parameter<'s> for Span<'s, T> {
    #[inline(always)]
    unsafe fn take(arguments: Arguments<'s>, local: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        Self::of(unsafe { arguments.reference(local) })
    }
}

/// A reference that may be null.
impl<'s, P: Parameter<'s>> Parameter<'s> for Option<P> {
    #[inline(always)]
    unsafe fn take(arguments: Arguments<'s>, local: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { P::take(arguments, local) })
    }
}
